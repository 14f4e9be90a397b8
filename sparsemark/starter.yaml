# Your settings. They are laid over the shipped ones, which `sparsemark list` shows.
#
#   sparsemark run                          the suite `quick`: generated data, no network
#   sparsemark run --config suite=small     real graphs
#   sparsemark run --config suite=mine      the experiment below

suite: quick

datasets:
  # A source is a file, a URL, suitesparse:Group/Name, snap:NAME, ogb:NAME, reddit or a generator.
  my-graph: rmat:scale=14,seed=1

experiments:
  my-spmm:
    workload: spmm
    datasets: [my-graph, "mesh:side=128"]
    parameters: {width: [32, 128]}
    variants: [scipy, cpu, cusparse, auto]
    baseline: [cusparse, scipy]  # The first that can run here.
    figures: [speedup, {kind: sweep, x: width}]

suites:
  mine: [my-spmm]
