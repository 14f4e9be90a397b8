# docs/config.md describes every key.

suite: quick
results: results/local
data: data
mirror: null
seed: 0

datasets:
  # Small generated matrices.
  rmat13: rmat:scale=13
  teams20k: teams:nodes=20000,count=6000
  mesh128: mesh:side=128

  # Large generated matrices. The `*-like` graphs have the size of a well-known data set, but they
  # are synthetic. The known counts are those that public triangle counters give.
  rmat16: rmat:scale=16
  rmat18: {source: "rmat:scale=18", known: {triangles: 82964249}}
  rmat20: {source: "rmat:scale=20", known: {triangles: 423828300}}
  rmat22: {source: "rmat:scale=22", known: {triangles: 2112973836}}
  arxiv-like: communities:nodes=169343,edges=1166243,count=40,inside=0.65,skew=2.5
  reddit-like: communities:nodes=232965,edges=60000000,count=41,inside=0.76,skew=1.5
  products-like:
    source: communities:nodes=2449029,edges=64000000,count=2000,inside=0.8,skew=1.5
    known: {triangles: 42559623}
  dblp-like: {source: "teams:nodes=317080,count=100000", known: {triangles: 7497145}}
  livejournal-like: {source: "teams:nodes=3997962,count=3300000", known: {triangles: 261824731}}
  mesh2d: mesh:side=1024
  mesh3d: mesh:side=100,dims=3
  fem3d: mesh:side=36,dims=3,dof=3
  web1m: web:nodes=1000000,edges=4000000

  # Real data.
  ca-GrQc: snap:ca-GrQc
  ca-HepPh: snap:ca-HepPh
  ego-Facebook: snap:ego-Facebook
  email-Enron: snap:email-Enron
  wiki-Vote: snap:wiki-Vote
  bcsstk15: suitesparse:HB/bcsstk15
  delaunay_n13: suitesparse:DIMACS10/delaunay_n13
  Chem97Zt: suitesparse:Bates/Chem97Zt
  ogbl-ddi: ogb:ogbl-ddi

experiments:
  quick-spmm:
    workload: spmm
    datasets: &quick [rmat13, teams20k, mesh128]
    parameters: {width: [8, 32, 128]}
    variants:
      scipy:
      cpu: {balance: [entries, rows]}
      cusparse:
      warp-per-row:
    baseline: scipy
    figures: [speedup, {kind: sweep, x: width}, {kind: heatmap, x: width, y: balance}]
    timing: &brief {warmup_s: 0.02, max_s: 0.2}

  quick-triangles:
    workload: triangles
    datasets: *quick
    variants: [scipy, cpu, merge, auto]
    baseline: scipy
    figures: [speedup, breakdown]
    timing: *brief

  small-spmm:
    workload: spmm
    datasets: [ca-HepPh, email-Enron, wiki-Vote, bcsstk15, Chem97Zt, ogbl-ddi]
    parameters: {width: [32, 128]}
    variants: [scipy, cpu, cusparse, warp-per-row]
    baseline: [cusparse, scipy]
    figures: [speedup, {kind: sweep, x: width}]
    timing: &short {warmup_s: 0.05, max_s: 0.5}

  small-triangles:
    workload: triangles
    datasets:
      [ca-GrQc, ca-HepPh, ego-Facebook, email-Enron, wiki-Vote, bcsstk15, delaunay_n13, ogbl-ddi]
    variants: [scipy, cpu, merge, auto]
    baseline: [merge, scipy]
    figures: [speedup, breakdown]
    timing: *short

  yardstick-spmm:
    workload: spmm
    datasets: [arxiv-like, fem3d, rmat20, reddit-like, products-like, email-Enron, ogbl-ddi]
    parameters: {width: [32, 47, 128, 256]}
    variants: [cusparse, warp-per-row]
    baseline: cusparse
    figures:
      - speedup
      - {kind: heatmap, x: algorithm, y: width, name: algorithms}
    timing: &capped {warmup_s: 0.03, max_s: 0.2}

  yardstick-triangles:
    workload: triangles
    datasets:
      [dblp-like, rmat18, rmat20, rmat22, livejournal-like, products-like, email-Enron, ogbl-ddi]
    variants: [merge, auto]
    baseline: merge
    figures: [speedup, {kind: speedup, with_plan: true}, breakdown]

suites:
  quick: [quick-spmm, quick-triangles]
  small: [small-spmm, small-triangles]
  yardstick: [yardstick-spmm, yardstick-triangles]
