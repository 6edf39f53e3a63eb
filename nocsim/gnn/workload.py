"""A workload's settings: the sampler, the model and how it is trained."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, StrictBool, field_validator, model_validator

from nocsim.base.errors import InputError, suggest
from nocsim.base.plugins import split_reference
from nocsim.base.presets import preset_files
from nocsim.base.settings import Real, Settings, Spec, Whole, parse_spec
from nocsim.gnn.training_spec import TrainingSpec
from nocsim.graphs import GraphSpec
from nocsim.io import read_toml

Order = Literal["narrowest", "aggregate-first", "transform-first"]

MAX_LAYERS = 256
ALL_NEIGHBORS = -1

Count = Annotated[Whole, Field(ge=1, le=2**31 - 1)]
Width = Annotated[Whole, Field(ge=1, le=2**24)]
Flops = Annotated[Real, Field(ge=0, le=1e15)]
Fanout = Annotated[Whole, Field(ge=ALL_NEIGHBORS, le=2**31 - 1)]


def _as_list(value: Any) -> Any:
    """Let one number stand for a list of one."""
    is_number = isinstance(value, int | float) or (isinstance(value, str) and value.isdecimal())
    return [value] if is_number else value


class SamplerSpec(Spec):
    """How a minibatch is drawn. Each kind reads only its own keys."""

    kind: Literal["neighbor", "full", "saint-node", "saint-edge", "saint-walk", "cluster"] = (
        "neighbor"
    )
    batch: Count = 1024
    """Targets (neighbor), vertex draws (saint-node), edges (saint-edge) or roots (saint-walk)."""
    fanouts: Annotated[tuple[Fanout, ...], Field(min_length=1, max_length=MAX_LAYERS)] = (25, 10)
    """From the targets outward; -1 takes every neighbour."""
    convention: Literal["dgl", "pyg"] = "dgl"
    trim: StrictBool = False
    """With "pyg", each layer drops the hops that no longer reach a target (`trim_to_layer`)."""
    walk_length: Annotated[Whole, Field(ge=0, le=10_000)] = 2
    clusters: Count = 100
    clusters_per_batch: Count = 10

    _lone_fanout = field_validator("fanouts", mode="before")(_as_list)

    @model_validator(mode="after")
    def _check_clusters(self) -> Self:
        if self.kind == "cluster" and self.clusters_per_batch > self.clusters:
            raise ValueError(
                f"clusters_per_batch ({self.clusters_per_batch}) is more than clusters "
                f"({self.clusters}); lower it"
            )
        return self


class PassFlops(Spec):
    """The FLOPs of one layer in one direction, per item of its block."""

    dense_per_source: Flops = 0
    dense_per_destination: Flops = 0
    sparse_per_destination: Flops = 0
    sparse_per_edge: Flops = 0


class CustomLayer(Spec):
    """A user's layer, given by its costs. Widths are in values."""

    out_width: Width
    message_width: Width
    weights: Annotated[Whole, Field(ge=0, le=2**40)] = 0
    transform_first: StrictBool = False
    """Messages depend on the weights, so even a first layer sends gradients back."""
    forward: PassFlops = PassFlops()
    backward: PassFlops = PassFlops()


class ModelSpec(Spec):
    kind: Literal["sage", "gcn", "gin", "gat", "custom"] = "sage"
    hidden: Annotated[tuple[Width, ...], Field(min_length=1, max_length=MAX_LAYERS - 1)] = (128,)
    """One width for every hidden layer, or one each."""
    layers: Annotated[Whole, Field(ge=1, le=MAX_LAYERS)] | None = None
    heads: Width = 8
    """GAT's heads, which share a hidden layer's width. The last layer has one."""
    order: Order | tuple[Order, ...] = "narrowest"
    """One for every layer, or a list from the input layer on, whose last entry repeats."""
    value_bytes: Annotated[Whole, Field(ge=1, le=16)] = 2
    custom: Annotated[tuple[CustomLayer, ...], Field(max_length=MAX_LAYERS)] = ()

    _lone_width = field_validator("hidden", mode="before")(_as_list)

    @field_validator("order", mode="before")
    @classmethod
    def _check_order(cls, order: Any) -> Any:
        for each in order if order and isinstance(order, list | tuple) else [order]:
            if each not in get_args(Order):
                raise ValueError(f"unknown order; {suggest(str(each), get_args(Order))}")
        return order

    def order_of(self, layer: int) -> Order:
        orders = (self.order,) if isinstance(self.order, str) else self.order
        return orders[min(layer, len(orders) - 1)]

    @property
    def stated_layers(self) -> int | None:
        """The depth, if this section settles it."""
        return self.layers or self._listed_layers

    @property
    def _listed_layers(self) -> int | None:
        if self.kind == "custom":
            return len(self.custom)
        return len(self.hidden) + 1 if len(self.hidden) > 1 else None

    @model_validator(mode="after")
    def _check_layers(self) -> Self:
        if (self.kind == "custom") != bool(self.custom):
            raise ValueError('kind = "custom" and [[model.custom]] tables go together; give both')
        if self._listed_layers not in (None, self.stated_layers):
            listing = "custom" if self.custom else "hidden"
            raise ValueError(
                f"layers is {self.layers}, but {listing} lists {self._listed_layers} layers; "
                "leave layers out"
            )
        if self.kind == "gat" and any(width % self.heads for width in self.hidden):
            raise ValueError(
                f"{self.heads} heads cannot share hidden = {list(self.hidden)} evenly; "
                "give the width of all heads together, or set model.heads"
            )
        if self.kind == "gat" and "aggregate-first" in self.order:
            raise ValueError("GAT scores transformed rows, so it cannot aggregate first")
        return self


class Workload(Spec):
    """What is trained, and on which minibatches."""

    graph: GraphSpec = GraphSpec()
    sampler: SamplerSpec = SamplerSpec()
    model: ModelSpec = ModelSpec()
    training: TrainingSpec = TrainingSpec()

    @property
    def n_layers(self) -> int:
        return self.model.stated_layers or len(self.sampler.fanouts)

    @model_validator(mode="after")
    def _check_sections_agree(self) -> Self:
        sampler = self.sampler
        hop_per_layer = sampler.kind == "neighbor" and (sampler.convention == "dgl" or sampler.trim)
        if hop_per_layer and self.n_layers != len(sampler.fanouts):
            raise ValueError(
                f"the model has {self.n_layers} layers, but sampler.fanouts is "
                f"{list(sampler.fanouts)}; give one fanout per layer"
            )
        if not isinstance(self.model.order, str) and len(self.model.order) > self.n_layers:
            raise ValueError(f"model.order lists more than the model's {self.n_layers} layers")
        if self.training.feature_split > 1 and self.model.kind == "custom":
            raise ValueError(
                "training.feature_split needs to know which costs of layer 1 follow the feature "
                "columns, and custom layers do not say; use a built-in model"
            )
        return self


def load_workload(
    source: str | Path | Workload | Mapping[str, Any] | None = None,
    settings: Settings | None = None,
) -> Workload:
    """Return the workload of a TOML file or a recipe's name, with `settings` laid over it."""
    if isinstance(source, Workload):
        source = source.model_dump(exclude_unset=True)
    if source is None or isinstance(source, Mapping):
        return parse_spec(Workload, source or {}, "workload", settings)
    if not isinstance(source, str | Path):
        raise InputError(
            f"a workload is a file, a recipe's name or a Workload, not {type(source).__name__}"
        )
    return parse_spec(Workload, _read_file(workload_file(source)), str(source), settings)


def _read_file(path: Path) -> dict[str, Any]:
    """Read a workload file. The files that it names are looked for beside it."""
    data = read_toml(path)
    section = data.get("graph")
    listing = section.get("train_vertices") if isinstance(section, dict) else None
    if isinstance(listing, str) and listing not in ("", "all"):
        data["graph"]["train_vertices"] = str(path.parent / listing)
    training = data.get("training")
    for key in ("mapper", "dataflow", "all_reduce") if isinstance(training, dict) else ():
        text = str(data["training"].get(key))
        is_placement = key == "mapper" and "." in text and os.path.isfile(path.parent / text)  # noqa: PTH113
        if is_placement or split_reference(text):
            data["training"][key] = str(path.parent / text)
    return data


def workload_file(source: str | Path) -> Path:
    """Return the file that a path or a recipe's name stands for."""
    recipes = preset_files("workloads")
    if str(source) in recipes and not Path(source).is_file():
        return recipes[str(source)]
    if not Path(source).exists():
        raise InputError(
            f"{source}: no such file or recipe; check the path, or "
            f"{suggest(Path(source).stem, recipes)}"
        )
    return Path(source)
