"""What a step is expected to cost under any placement: the model that mappers minimise.

sites        where vertices can be put: tiles or, under a feature split, groups of tiles
hypergraph   the expected traffic, in a form that holds for every placement
traffic      builds that hypergraph from the traffic profile and the dataflow
work         each vertex's expected arithmetic, in each stage of the step
model        all of these for one problem and its strategy
"""
