"""The steps that a router's allocators are made of."""

from nocsim.engine.reference.ports import Choice, Grant, InputPort, InputVC, OutputVC

VCRequest = tuple[InputVC, Choice]
"""A head, and an output VC that it asks for."""


def heads_pick(requests: list[VCRequest]) -> list[VCRequest]:
    """Keep one request of each head: that for the output VC which its arbiter favours."""
    picks: dict[InputVC, Choice] = {}
    for head, choice in requests:
        rival, distance = picks.setdefault(head, choice), head.arbiter.distance
        if distance(choice.output.number) < distance(rival.output.number):
            picks[head] = choice
    return list(picks.items())


def vcs_pick(requests: list[VCRequest]) -> list[VCRequest]:
    """Keep one request for each output VC: that of the head which its arbiter favours."""
    picks: dict[OutputVC, VCRequest] = {}
    for head, choice in requests:
        rival, _ = picks.setdefault(choice.output, (head, choice))
        distance = choice.output.arbiter.distance
        if distance(head.number) < distance(rival.number):
            picks[choice.output] = head, choice
    return list(picks.values())


def first_of_each_input(requests: list[Grant]) -> list[Grant]:
    firsts: dict[InputPort, Grant] = {}
    for request in requests:
        firsts.setdefault(request[0].port, request)
    return list(firsts.values())


def move_arbiters(grant: Grant, input_speedup: int, is_first_iteration: bool) -> None:
    """Move the switch's arbiters past a winner. Later iterations move only the choice of a VC."""
    input_vc, output_vc = grant
    source, target = input_vc.port, output_vc.port
    if is_first_iteration:
        target.input_arbiter.advance_past(source.number)
    if not input_vc.is_follower:
        source.vc_arbiter.pointer = input_vc.vc + input_speedup
        if is_first_iteration:
            source.output_arbiter.advance_past(target.number)
