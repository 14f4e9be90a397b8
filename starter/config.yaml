# Your settings. They are laid over the shipped ones, which `sparsemark list` shows.
#
#   sparsemark run                          the suite `quick`: generated data, no network
#   sparsemark run --config suite=small     real graphs
#   sparsemark run --config suite=mine      the experiments below

suite: quick

datasets:
  # A source is a file, a URL, suitesparse:Group/Name, snap:NAME, ogb:NAME, reddit or a generator.
  my-graph: rmat:scale=14,seed=1

workloads:
  wedges: my_workload.py

variants:
  spmm:
    my-kernel: my_spmm.py
    my-numpy: my_spmm.py:ON_CPU
  triangles:
    rival:
      command: [python3, rival.py, "{edges}"]

experiments:
  my-spmm:
    workload: spmm
    datasets: [my-graph, "mesh:side=128"]
    parameters: {width: [32, 128]}
    variants: [scipy, cpu, my-numpy, cusparse, auto, my-kernel]
    baseline: [cusparse, scipy] # The first that can run here.
    figures: [speedup, {kind: sweep, x: width}]

  my-wedges:
    workload: wedges
    datasets: [my-graph, "mesh:side=128"]
    variants: [loop, cpu, auto]
    baseline: loop

  my-rival:
    workload: triangles
    datasets: [my-graph, "mesh:side=128"]
    variants: [rival, cpu, auto]
    baseline: rival

suites:
  mine: [my-spmm, my-wedges, my-rival]
