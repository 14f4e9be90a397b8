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
  villages: {source: "communities:nodes=3000,edges=20000,count=12", generate: {train: 600}}

  # Large generated matrices. The `*-like` graphs have the size of a well-known data set, but they
  # are synthetic. The known counts are those that the public programs of the yardstick give.
  rmat16: {source: "rmat:scale=16", known: {spgemm: 353201718}}
  rmat18:
    source: rmat:scale=18
    known:
      triangles: 82964249
      trussness: 123641917
      ktruss k=3: 3411501
      ktruss k=5: 2937000
      ktruss k=16: 1822088
      kclique k=4: 2278542449
      kclique k=5: 55291129999
      kclique k=6: 1121698465728
  rmat20:
    source: rmat:scale=20
    known:
      triangles: 423828300
      trussness: 634177493
      ktruss k=3: 13696933
      ktruss k=5: 11635738
      ktruss k=16: 7510401
      kclique k=4: 17020116884
      kclique k=5: 626332758533
  rmat22: {source: "rmat:scale=22", known: {triangles: 2112973836}}
  arxiv-like:
    source: communities:nodes=169343,edges=1166243,count=40,inside=0.65,skew=2.5
    known: {spgemm: 255450543}
    generate: {features: 128, classes: 40, train: 90941}
  reddit-like:
    source: communities:nodes=232965,edges=60000000,count=41,inside=0.76,skew=1.5
    generate: {features: 602, classes: 41, train: 153431}
  products-like:
    source: communities:nodes=2449029,edges=64000000,count=2000,inside=0.8,skew=1.5
    generate: {features: 100, classes: 47, train: 196615}
    known:
      triangles: 42559623
      trussness: 185175951
      ktruss k=3: 40814533
      ktruss k=5: 1631288
      ktruss k=16: 0  # Not from a public program: the CPU reference, with its proof, gives it.
  papers-like:  # A tenth of ogbn-papers100M.
    source: communities:nodes=11105996,edges=161568587,count=9000,inside=0.8,skew=2.5
    generate: {features: 128, classes: 172, train: 120717}
  dblp-like:
    source: teams:nodes=317080,count=100000
    known:
      spgemm: 31525092
      triangles: 7497145
      trussness: 19001574
      kclique k=4: 61297080
      kclique k=6: 2053598221
      kclique k=8: 22475158327
      kclique k=12: 133348233548
  livejournal-like:
    source: teams:nodes=3997962,count=3300000
    known:
      triangles: 261824731
      trussness: 661095727
      ktruss k=3: 33252872
      ktruss k=5: 28325280
      ktruss k=16: 15198372
      kclique k=3: 261824731
      kclique k=4: 2209531551
      kclique k=6: 75266983169
      kclique k=8: 808044594752
      kclique k=12: 4427033817595
  mesh2d: {source: "mesh:side=1024", known: {spgemm: 26152996}}
  mesh3d: {source: "mesh:side=100,dims=3", known: {spgemm: 120553784}}
  fem3d: {source: "mesh:side=36,dims=3,dof=3", known: {spgemm: 47412216}}
  web1m: {source: "web:nodes=1000000,edges=4000000", known: {spgemm: 71933174}}

  # Real data.
  ca-GrQc: snap:ca-GrQc
  ca-HepPh: snap:ca-HepPh
  ego-Facebook: snap:ego-Facebook
  email-Enron: {source: "snap:email-Enron", known: {spgemm: 30492154}}
  wiki-Vote: snap:wiki-Vote
  bcsstk15: suitesparse:HB/bcsstk15
  delaunay_n13: suitesparse:DIMACS10/delaunay_n13
  Chem97Zt: suitesparse:Bates/Chem97Zt
  ogbl-ddi:
    source: ogb:ogbl-ddi
    known: {spgemm: 13973803, kclique k=4: 11648897633, kclique k=5: 667519142105}

experiments:
  quick-spmm:
    workload: spmm
    datasets: &quick [rmat13, teams20k, mesh128]
    parameters: {width: [8, 32, 128]}
    variants:
      scipy:
      cpu: {balance: [entries, rows]}
      cusparse:
      auto:
    baseline: scipy
    figures: [speedup, {kind: sweep, x: width}, {kind: heatmap, x: width, y: balance}, choices]
    timing: &brief {warmup_s: 0.02, max_s: 0.2}

  quick-triangles:
    workload: triangles
    datasets: *quick
    variants: [scipy, cpu, merge, auto]
    baseline: scipy
    figures: [speedup, breakdown, profile, scatter]
    timing: *brief

  quick-ktruss:
    workload: ktruss
    datasets: &tiny ["rmat:scale=10", mesh128]
    parameters: {k: [4, 8]}
    variants:
      scipy:
      cpu:
      explorer: {direction: [degree, undirected]}
      auto:
    baseline: scipy
    timing: *brief

  quick-trussness:
    workload: trussness
    datasets: *tiny
    variants: [scipy, cpu, auto]
    baseline: scipy
    figures: [speedup, {kind: phases, y: dataset}]
    timing: *brief

  quick-kclique:
    workload: kclique
    datasets: ["rmat:scale=10"]
    parameters: {k: [3, 4, 5]}
    variants: [ordered, cpu, expand, auto]
    baseline: ordered
    figures: [{kind: sweep, x: k}]
    timing: *brief

  quick-sddmm:
    workload: sddmm
    datasets: *quick
    parameters: {width: 32}
    variants: [numpy, cpu, cusparse, auto]
    baseline: numpy
    timing: *brief

  quick-attention:
    workload: attention
    datasets: *quick
    variants: [scipy, cpu, auto]
    baseline: scipy
    timing: *brief

  quick-spgemm:
    workload: spgemm
    datasets: ["web:nodes=20000,edges=100000", mesh128]
    variants:
      scipy:
      cpu: {division: [equal-rows, tuned]}
      cusparse: {algorithm: alg1}
      auto:
    baseline: scipy
    figures: [speedup, {kind: loads, x: division, y: load_ms}]
    timing: *brief

  quick-gnn-full:
    workload: gnn_full
    datasets: [villages]
    parameters: {model: [gcn, gat], hidden: 32, epochs: 20}
    variants: [pyg-cpu, cpu, auto]
    baseline: pyg-cpu
    figures: [speedup, learning]
    timing: *brief

  quick-gnn-sampled:
    workload: gnn_sampled
    datasets: [villages]
    parameters: {model: sage, hidden: 32, batch: 128}
    variants: [cpu, auto]
    baseline: cpu
    figures: [{kind: phases, y: variant}]
    timing: *brief

  small-spmm:
    workload: spmm
    datasets: [email-Enron, bcsstk15, Chem97Zt]
    parameters: {width: [32, 128]}
    variants: [scipy, cpu, cusparse, torch, pyg, warp-per-row, auto]
    baseline: [cusparse, scipy]
    figures: [speedup, {kind: sweep, x: width}]
    timing: &short {warmup_s: 0.03, max_s: 0.2}

  small-sddmm:
    workload: sddmm
    datasets: &two [ca-HepPh, wiki-Vote]
    variants: [numpy, cpu, cusparse, torch, pyg, auto]
    baseline: [cusparse, numpy]
    timing: *short

  small-attention:
    workload: attention
    datasets: *two
    variants: [scipy, cpu, pyg, auto]
    baseline: [pyg, scipy]
    timing: *short

  small-triangles:
    workload: triangles
    datasets:
      [ca-GrQc, ego-Facebook, email-Enron, wiki-Vote, delaunay_n13, ogbl-ddi]
    variants: [scipy, cpu, merge, auto]
    baseline: [merge, scipy]
    figures: [speedup, breakdown]
    timing: *short

  small-ktruss:
    workload: ktruss
    datasets: *two
    variants: [scipy, cpu, explorer, auto]
    baseline: [explorer, scipy]
    timing: *short

  small-trussness:
    workload: trussness
    datasets: [ca-HepPh, ego-Facebook, wiki-Vote]
    variants: [cpu, auto]
    baseline: cpu
    timing: *short

  small-kclique:
    workload: kclique
    datasets: [ca-GrQc, wiki-Vote]
    variants: [ordered, cpu, expand, auto]
    baseline: [expand, ordered]
    timing: *short

  small-spgemm:
    workload: spgemm
    datasets: [ca-HepPh, wiki-Vote, bcsstk15, delaunay_n13, Chem97Zt]
    variants: [scipy, graphblas, cpu, cusparse, auto]
    baseline: [cusparse, scipy]
    timing: *short

  small-gnn-full:
    workload: gnn_full
    datasets: *two
    parameters: {model: [gcn, gat], hidden: 64, epochs: 20, features: generated}
    variants: {pyg-cpu: , cpu: , pyg: {form: [csr, edges]}, torch: , auto: }
    baseline: [pyg, pyg-cpu]
    figures: [speedup, learning]
    timing: *short

  small-gnn-sampled:
    workload: gnn_sampled
    datasets: [email-Enron]
    parameters: {model: sage, hidden: 64, features: generated}
    variants: [cpu, torch, uncached, auto]
    baseline: [torch, cpu]
    figures: [speedup, {kind: phases, y: variant}]
    timing: *short

  yardstick-spmm:
    workload: spmm
    datasets: &operators
      [arxiv-like, fem3d, rmat20, reddit-like, products-like, email-Enron, ogbl-ddi]
    parameters: {width: [32, 47, 128, 256]}
    variants:
      # The other four are made for column-major operands, and are slower here.
      cusparse: {algorithm: [default, csr2, csr3, coo4]}
      warp-per-row: {registers: [32, 40, 48, 64]}  # More are slower here.
      auto:
    baseline: cusparse
    figures: [speedup, {kind: speedup, with_plan: true}]
    timing: &capped {warmup_s: 0.03, max_s: 0.3}

  yardstick-spmm-max:
    workload: spmm
    datasets: *operators
    parameters: {message: copy_u, reduce: max}
    variants: [warp-per-row, auto]
    baseline: warp-per-row
    timing: *capped

  yardstick-sddmm:
    workload: sddmm
    datasets: *operators
    parameters: {width: [32, 128, 256]}
    variants: [cusparse, auto]
    baseline: cusparse
    timing: *capped

  yardstick-attention:
    workload: attention
    datasets: *operators
    variants: [warp-per-row, auto]
    baseline: warp-per-row
    timing: *capped

  yardstick-triangles:
    workload: triangles
    datasets:
      [dblp-like, rmat18, rmat20, rmat22, livejournal-like, products-like, email-Enron, ogbl-ddi]
    variants: [merge, auto]
    baseline: merge
    figures: [speedup, {kind: speedup, with_plan: true}, breakdown]

  yardstick-ktruss:
    workload: ktruss
    datasets: [rmat18, rmat20, livejournal-like, products-like, email-Enron, ogbl-ddi]
    parameters: {k: [3, 5, 16]}
    variants:
      explorer: {direction: [degree, undirected], recount: [all, affected], compactions: [0, 2]}
      auto:
    baseline: explorer
    figures: [speedup, {kind: speedup, with_plan: true}]
    timing: *capped

  yardstick-trussness:
    workload: trussness
    datasets: [dblp-like, rmat18, rmat20, livejournal-like, products-like, email-Enron, ogbl-ddi]
    variants:
      # An ablation, as no rival runs here: auto without bit matrices and without counting anew.
      peel: {core: 0, hubs: 0, count_anew: never}
      auto:
    baseline: peel
    timing: *capped

  # Three grids, as a large k is out of reach on the dense graphs.
  yardstick-kclique:
    workload: kclique
    datasets: [dblp-like, livejournal-like]
    parameters: {k: [4, 6, 8, 12]}
    variants: &methods {search: {method: pivot}, auto: }
    baseline: search
    figures: [{kind: sweep, x: k}]
    timing: *capped

  yardstick-kclique-dense:
    workload: kclique
    datasets: [rmat18, rmat20, ogbl-ddi]
    parameters: {k: [4, 5]}
    variants: *methods
    baseline: search
    timing: *capped

  yardstick-kclique-six:
    workload: kclique
    datasets: [rmat18, email-Enron]
    parameters: {k: 6}
    variants: *methods
    baseline: search
    timing: *capped

  yardstick-spgemm:
    workload: spgemm
    datasets:
      [arxiv-like, dblp-like, rmat16, web1m, mesh2d, mesh3d, fem3d, email-Enron, ogbl-ddi]
    variants:
      cusparse:
      fixed: {accumulator: [bitmap, dense, hash], size: [256, 1024]}
      auto:
    baseline: cusparse
    timing: *capped

  yardstick-gnn-full:
    workload: gnn_full
    datasets: [arxiv-like]
    parameters: &models {model: [gcn, sage, gat], epochs: 2}
    variants: [pyg, torch, auto]
    baseline: torch
    figures: [speedup, {kind: phases, y: variant}]
    timing: *capped

  # PyG's other forms make a message for each edge, and these graphs have too many.
  yardstick-gnn-full-large:
    workload: gnn_full
    datasets: [reddit-like, products-like]
    parameters: *models
    variants: {pyg: {form: csr}, torch: , auto: }
    baseline: torch
    figures: [speedup, {kind: phases, y: variant}]
    timing: &epochs {warmup_s: 0.01, max_s: 1}

  yardstick-gnn-sampled:
    workload: gnn_sampled
    datasets: [reddit-like, products-like]
    parameters: {model: sage, batch: [1024, 8000], epochs: 1}
    variants: [torch, auto]
    baseline: torch
    figures: [speedup, {kind: phases, y: variant}]
    timing: *epochs

  gnn-accuracy-full:
    workload: gnn_full
    datasets: [arxiv-like]
    parameters: {model: [gcn, sage, gat], seed: [0, 1, 2], epochs: 100}
    variants: {pyg: {form: csr}, torch: , auto: }
    baseline: pyg
    figures: [learning, {kind: sweep, x: seed, value: test_metric}]
    timing: *capped

  gnn-accuracy-sampled:
    workload: gnn_sampled
    datasets: [arxiv-like]
    parameters: {model: sage, seed: [0, 1, 2]}
    variants: [torch, uncached, degree-cache, presample-cache, divide, auto]
    baseline: torch
    figures: [learning, {kind: sweep, x: seed, value: test_metric}]
    timing: *capped

  # From half to twice the 3.7 GiB that an undivided step takes without a cache.
  divide-budget:
    workload: gnn_sampled
    datasets: [products-like]
    parameters:
      {model: sage, batch: 8000, epochs: 1, train_set: clustered, memory_gib: [1.85, 2.8, 4.1, 7.4]}
    variants: [uncached, degree-cache, presample-cache, {divide: {micrographs: 1}}, auto]
    baseline: uncached
    figures: [{kind: sweep, x: memory_gib}, {kind: sweep, x: memory_gib, value: hit_rate}]
    timing: *epochs

  # Its 5.3 GiB of features do not fit beside an undivided step, which takes 4.8 GiB.
  divide-features:
    workload: gnn_sampled
    datasets: [papers-like]
    parameters:
      {model: sage, batch: 8000, epochs: 1, train_set: clustered, memory_gib: [5.2, 7.2, 9.6]}
    variants:
      uncached:
      degree-cache:
      presample-cache:
      divide: {micrographs: [1, 2, 3]}
      auto:
    baseline: uncached
    figures: [{kind: sweep, x: memory_gib}, {kind: sweep, x: memory_gib, value: hit_rate}]
    timing: *epochs

  divide-micrographs:
    workload: gnn_sampled
    datasets: [products-like]
    parameters: {model: sage, batch: 8000, epochs: 1, train_set: clustered, memory_gib: [1.85, 2.8]}
    variants: {divide: {micrographs: [2, 3, 4, 6, 8, 12]}, auto: }
    baseline: divide
    figures: [{kind: sweep, x: micrographs}, {kind: sweep, x: micrographs, value: hit_rate}]
    timing: *epochs

  divide-policies:
    workload: gnn_sampled
    datasets: [products-like]
    parameters: {model: sage, epochs: 1, train_set: [scattered, clustered], memory_gib: 1.5}
    variants: {divide: {micrographs: 1, cache: [none, degree, presample, chance]}}
    baseline: divide
    figures: [{kind: sweep, x: cache}, {kind: sweep, x: cache, value: hit_rate}]
    timing: *epochs

  spgemm-cpu: &divisions
    workload: spgemm
    datasets: [arxiv-like, dblp-like, web1m, mesh2d, mesh3d, fem3d, email-Enron, ogbl-ddi]
    variants:
      scipy:
      graphblas:
      cpu: {division: [equal-rows, equal-entries, dynamic, tuned]}
    baseline: [graphblas, scipy]
    figures:
      - speedup
      - {kind: heatmap, x: division, y: dataset}
      - {kind: loads, x: division, y: load_ms}
    timing: {warmup_s: 0.01, max_s: 1}

  # Apart, as it takes about as long as all of those.
  spgemm-cpu-rmat: {<<: *divisions, datasets: [rmat16], figures: [speedup]}

  spgemm-parts:
    workload: spgemm
    datasets: [email-Enron, web1m]
    variants:
      cpu: {division: [equal-rows, tuned], parts: [auto, 16, 32, 64, 128, 512, 4096]}
    baseline: cpu
    figures: [{kind: sweep, x: parts, y: division}]
    timing: {warmup_s: 0.01, max_s: 0.7}

  gsparse-ablation:
    workload: spmm
    datasets: [arxiv-like, fem3d, rmat20, reddit-like, products-like]
    parameters: {width: 256}
    variants:
      auto:
      ablated:
      scheduled: {tile_kib: [48, 96, 192], lanes: 8, span: 1, unroll: 8, block: 1024, rounds: 2}
    baseline: auto
    figures:
      - {kind: heatmap, x: without, y: dataset}
      - {kind: heatmap, x: tile_kib, y: dataset, name: tiles}
    timing: *capped

  gsparse-reordered:
    workload: spmm
    datasets: [arxiv-like, reddit-like, products-like, email-Enron]
    parameters: {numbering: locality}
    variants: {cusparse: {algorithm: [csr2, csr3, coo4]}, auto: }
    baseline: cusparse
    timing: *capped

  gsparse-tuning:
    workload: spmm
    datasets: [arxiv-like, fem3d, email-Enron]
    variants:
      auto:
      tuned: {search: [guided, random, exhaustive], start: random, trial: [0, 1, 2]}
    baseline: auto
    figures: [{kind: curve, x: search, y: tuning_ms}]
    timing: *capped

  truss-explorer:
    workload: ktruss
    datasets: [email-Enron, wiki-Vote, dblp-like, arxiv-like]
    parameters: {k: 8}
    variants:
      explorer:
        direction: [degree, index, undirected]
        tiles: [1, 4, 16]
        parallel: [1, 4]
        compactions: [0, 2, 1000]
        recount: [all, affected]
        block: [128, 512]
      auto:
    baseline: explorer
    figures: [choices, {kind: phases, y: direction}]
    timing: {warmup_s: 0.005, max_s: 0.03}

  clique-k:
    workload: kclique
    datasets: [email-Enron, wiki-Vote, ca-HepPh, dblp-like]
    parameters: {k: [3, 4, 5, 6, 7, 8, 12, 20]}
    variants: [cpu, auto]
    baseline: cpu
    figures: [{kind: sweep, x: k}]
    timing: {warmup_s: 0.005, max_s: 0.05}

  clique-expand:
    workload: kclique
    datasets: [dblp-like, rmat18, livejournal-like]
    parameters: {k: [3, 4]}
    variants: [expand, auto]
    baseline: expand
    figures: [speedup, {kind: speedup, with_plan: true}]
    timing: *capped

  clique-memory:
    workload: kclique
    datasets: [livejournal-like]
    parameters: {k: 3, memory_gib: [0.05, 0.096, 0.2, none]}
    variants:
      expand: {memory: [device, unified, zerocopy, hybrid]}
      auto:
    baseline: expand
    figures: [{kind: sweep, x: memory_gib, y: memory, variants: expand}]
    timing: *capped

  # Each method on large real data. SNAP's published triangle counts come with its sources.
  paper-spmm:
    workload: spmm
    datasets: &learning [ogb:ogbn-arxiv, ogb:ogbn-proteins, ogb:ogbn-products, reddit]
    parameters: &widths {width: [32, 64, 128, 256]}
    variants: [cusparse, torch, warp-per-row, auto, tuned]
    baseline: cusparse
    figures: &both [speedup, {kind: speedup, with_plan: true}]

  paper-sddmm:
    workload: sddmm
    datasets: *learning
    parameters: *widths
    variants: [cusparse, torch, warp-per-row, auto, tuned]
    baseline: cusparse
    figures: *both

  paper-attention:
    workload: attention
    datasets: *learning
    variants: [warp-per-row, auto]
    baseline: warp-per-row
    figures: *both

  paper-gnn-full:
    workload: gnn_full
    datasets: *learning
    parameters: {model: [gcn, sage, gat], epochs: 100}
    variants: [pyg, torch, auto]
    baseline: torch
    figures: [speedup, learning]

  paper-gnn-sampled:
    workload: gnn_sampled
    datasets: [ogb:ogbn-products, reddit]
    parameters: {model: sage, batch: [1024, 8000], memory_gib: [2, 4, 8]}
    variants: &caches [uncached, degree-cache, presample-cache, {divide: {micrographs: 1}}, auto]
    baseline: uncached
    figures: &budgets [{kind: sweep, x: memory_gib}, {kind: sweep, x: memory_gib, value: hit_rate}]

  paper-spgemm:
    workload: spgemm
    datasets: &products
      - suitesparse:Boeing/pwtk
      - suitesparse:Bova/rma10
      - suitesparse:DIMACS10/asia_osm
      - suitesparse:DNVS/shipsec1
      - suitesparse:FEMLAB/poisson3Da
      - suitesparse:GHS_psdef/hood
      - suitesparse:Hamm/scircuit
      - suitesparse:Oberwolfach/filter3D
      - suitesparse:Pajek/patents_main
      - suitesparse:QCD/conf5_4-8x8-05
      - suitesparse:Schenk_AFE/af_shell10
      - suitesparse:SNAP/amazon0312
      - suitesparse:SNAP/cit-Patents
      - suitesparse:SNAP/roadNet-CA
      - suitesparse:SNAP/web-Google
      - suitesparse:Um/offshore
      - suitesparse:vanHeukelum/cage12
      - suitesparse:Williams/cant
      - suitesparse:Williams/consph
      - suitesparse:Williams/cop20k_A
      - suitesparse:Williams/mac_econ_fwd500
      - suitesparse:Williams/mc2depi
      - suitesparse:Williams/pdb1HYS
      - suitesparse:Williams/webbase-1M
    parameters: {precision: [fp32, fp64]}
    variants: {cusparse: , fixed: {accumulator: [bitmap, dense, hash]}, auto: }
    baseline: cusparse

  paper-spgemm-cpu: {<<: *divisions, datasets: *products, figures: [speedup, profile]}

  paper-triangles:
    workload: triangles
    datasets: &mined
      - snap:amazon0601
      - snap:as-Skitter
      - snap:cit-Patents
      - snap:com-DBLP
      - snap:com-LiveJournal
      - snap:com-Orkut
      - snap:com-Youtube
      - snap:loc-Gowalla
      - snap:roadNet-CA
      - snap:soc-Pokec
      - snap:web-BerkStan
      - snap:web-Google
      - snap:wiki-Talk
    variants: [merge, auto]
    baseline: merge
    figures: *both

  paper-ktruss:
    workload: ktruss
    datasets: *mined
    parameters: {k: [3, 5, 16]}
    variants:
      explorer:
        direction: [degree, undirected]
        tiles: [1, 4]
        compactions: [0, 2]
        recount: [all, affected]
      auto:
    baseline: explorer
    figures: *both

  paper-trussness:
    workload: trussness
    datasets: *mined
    variants: [cpu, auto]
    baseline: cpu

  paper-kclique:
    workload: kclique
    datasets: *mined
    parameters: {k: [3, 4, 5]}
    variants: [expand, auto]
    baseline: expand
    figures: *both

  paper-huge-triangles:
    workload: triangles
    datasets: [snap:com-Friendster]
    variants: [merge, auto]
    baseline: merge
    timing: &patient {timeout_s: 7200}

  paper-huge-gnn-sampled:
    workload: gnn_sampled
    datasets: [ogb:ogbn-papers100M]
    parameters: {model: sage, batch: 8000, epochs: 1, memory_gib: [24, 32, 48]}
    variants: *caches
    baseline: uncached
    figures: *budgets
    timing: *patient

suites:
  quick:
    - quick-spmm
    - quick-sddmm
    - quick-attention
    - quick-triangles
    - quick-ktruss
    - quick-trussness
    - quick-kclique
    - quick-spgemm
    - quick-gnn-full
    - quick-gnn-sampled
  small:
    - small-spmm
    - small-sddmm
    - small-attention
    - small-triangles
    - small-ktruss
    - small-trussness
    - small-kclique
    - small-spgemm
    - small-gnn-full
    - small-gnn-sampled
  yardstick:
    - yardstick-spmm
    - yardstick-spmm-max
    - yardstick-sddmm
    - yardstick-attention
    - yardstick-triangles
    - yardstick-ktruss
    - yardstick-trussness
    - yardstick-kclique
    - yardstick-kclique-dense
    - yardstick-kclique-six
    - yardstick-spgemm
    - yardstick-gnn-full
    - yardstick-gnn-full-large
    - yardstick-gnn-sampled
  gsparse: [gsparse-ablation, gsparse-reordered, gsparse-tuning]
  products: [spgemm-cpu, spgemm-cpu-rmat, spgemm-parts]
  gnn: [gnn-accuracy-full, gnn-accuracy-sampled]
  divide: [divide-budget, divide-features, divide-micrographs, divide-policies]
  truss: [truss-explorer]
  cliques: [clique-k, clique-expand, clique-memory]
  paper:
    - paper-spmm
    - paper-sddmm
    - paper-attention
    - paper-gnn-full
    - paper-gnn-sampled
    - paper-spgemm
    - paper-spgemm-cpu
    - paper-triangles
    - paper-ktruss
    - paper-trussness
    - paper-kclique
  paper-huge: [paper-huge-triangles, paper-huge-gnn-sampled]
