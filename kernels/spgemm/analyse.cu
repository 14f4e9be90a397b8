// The analysis: checks the factors, sorts the rows of A into groups by their products, and samples
// each group. The host reads all results at once. They are the same in every run, and
// ops/product/groups.py defines them.
#include "common/block.cuh"
#include "spgemm/products.cuh"

struct Group {
  uint64 rows;
  uint64 samples;
  uint64 entries;  // These four are sums over the samples.
  uint64 products;
  uint64 distinct;
  uint64 span;
  uint64 most_distinct;
  uint64 most_pages;
  uint64 most_span;
};

struct Faults {
  uint64 invalid;
  uint64 unsorted;
};

struct Summary {
  Faults faults[2];
  uint64 products;
  Group groups[GROUPS];
  uint32 placed[GROUPS];
  uint32 lots[GROUPS * SAMPLES];  // The row with the highest lot is sampled.

  __device__ bool valid() const {
    return faults[0].invalid + faults[1].invalid == 0;
  }
};

// A row's lot is random but fixed, never 0, and tells the row.
__device__ inline uint32 lot_of(int32 row) {
  return (row + 1u) * 0x9e3779b1u;
}

__device__ inline int32 row_of(uint32 lot) {
  return lot * 0x0e8b2f51u - 1;
}

// Rows are sorted and distinct if columns fail to rise only from one row to the next.
extern "C" __global__ void check(const Offset* offsets, const int32* columns, int64 rows,
                                 int64 cols, int64 entries, int64 factor, Summary* summary) {
  const int64 threads = int64(gridDim.x) * BLOCK;
  bool invalid = offsets[0] != 0 || offsets[rows] != entries;
  uint64 unsorted = 0;
#pragma unroll 4
  for (int64 entry = global_thread(); entry < entries; entry += threads) {
    const int32 column = columns[entry];
    invalid |= column < 0 || column >= cols;
    unsorted += entry > 0 && columns[entry - 1] >= column;
  }
  for (int64 row = global_thread(); row < rows; row += threads) {
    const Offset first = offsets[row];
    const Offset end = offsets[row + 1];
    invalid |= first > end;
    if (0 < first && first < end && end <= entries) {
      unsorted -= columns[first - 1] >= columns[first];
    }
  }
  if (invalid) {
    summary->faults[factor].invalid = 1;
  }
  add_block_sum(&summary->faults[factor].unsorted, unsorted);
}

__device__ inline int group_of(int64 entries, uint64 products) {
  const int size = 64 - __clzll(products - 1);
  if (products == 0) {
    return 0;
  }
  if (entries <= WAY_STEP * WAY_STEPS && size <= SHORT_SIZE) {
    return 1 + (entries - 1) / WAY_STEP * SHORT_SIZES + max(size - SHORT_SIZE + SHORT_SIZES - 1, 0);
  }
  return min(1 + WAY_STEPS * SHORT_SIZES + max(size - SHORT_SIZE, 0), GROUPS - 1);
}

using Products = Total<uint64>;

__device__ inline Products products_of(const Factors& factors, Entries row, int own, int step) {
  Products products;
#pragma unroll 4
  for (int64 entry = int64(row.first) + own; entry < row.end; entry += step) {
    const Entries list = factors.b.row(factors.a.column(entry));
    products.value += list.end - list.first;
  }
  return products;
}

// Leaves each row's group in c_offsets[row + 1]. A row has `lanes` lanes, or if long the block.
extern "C" __global__ void __launch_bounds__(BLOCK, RESIDENT)
    classify(FACTOR_PARAMETERS, int64 rows, int64 lanes, int64* c_offsets, Summary* summary) {
  static_assert(BLOCK == GROUPS * SAMPLES);
  constexpr int MOST_STEPS = 32;
  __shared__ int32 sizes[GROUPS];
  __shared__ uint32 lots[BLOCK];
  __shared__ int32 long_rows[BLOCK];
  __shared__ int32 long_count;
  if (!summary->valid()) {
    return;
  }
  uint64 total = 0;
  const auto note = [&](int32 row, Entries entries, Products products) {
    const int group = group_of(entries.end - entries.first, products.value);
    c_offsets[row + 1] = group;
    atomicAdd(&sizes[group], 1);
    atomicMax(&lots[group * SAMPLES + (lot_of(row) >> 16) % SAMPLES], lot_of(row));
    total += products.value;
  };
  if (threadIdx.x < GROUPS) {
    sizes[threadIdx.x] = 0;
  }
  lots[threadIdx.x] = 0;
  const int own = threadIdx.x & (lanes - 1);
  const int shift = __ffs(lanes) - 1;
  const uint32 step = gridDim.x * BLOCK >> shift;
  // A block's warps are far apart, as long rows often stand together.
  const uint32 place = (warp_id() * gridDim.x + blockIdx.x) * WARP + lane_id();
  for (uint32 first = 0; first < rows; first += step) {
    if (threadIdx.x == 0) {
      long_count = 0;
    }
    __syncthreads();
    const uint32 row = first + (place >> shift);
    const Entries entries = row < rows ? FACTORS.a.row(row) : Entries{0, 0};
    const bool is_long = entries.end - entries.first > MOST_STEPS * lanes;
    Products products = is_long ? Products{} : products_of(FACTORS, entries, own, lanes);
    merge_lanes(products, 1, lanes);
    if (own == 0 && is_long) {
      long_rows[atomicAdd(&long_count, 1)] = row;
    } else if (own == 0 && row < rows) {
      note(row, entries, products);
    }
    __syncthreads();
    for (int i = 0; i < long_count; ++i) {
      const Entries all = FACTORS.a.row(long_rows[i]);
      products = block_merge(products_of(FACTORS, all, threadIdx.x, BLOCK));
      if (threadIdx.x == 0) {
        note(long_rows[i], all, products);
      }
    }
    __syncthreads();
  }
  if (threadIdx.x < GROUPS && sizes[threadIdx.x] > 0) {
    atomicAdd(&summary->groups[threadIdx.x].rows, uint64(sizes[threadIdx.x]));
  }
  if (lots[threadIdx.x] > 0) {
    atomicMax(&summary->lots[threadIdx.x], lots[threadIdx.x]);
  }
  add_block_sum(&summary->products, total);
}

// Lists the rows that have products, by falling group, and clears c_offsets. Neighbours stay
// together.
extern "C" __global__ void __launch_bounds__(BLOCK)
    arrange(int64 rows, int64* c_offsets, int32* order, Summary* summary) {
  __shared__ int32 places[GROUPS];
  __shared__ int32 sizes[GROUPS];
  if (threadIdx.x < GROUPS) {
    sizes[threadIdx.x] = summary->groups[threadIdx.x].rows;
    places[threadIdx.x] = 0;
  }
  __syncthreads();
  const int64 row = global_thread();
  const int group = row < rows ? c_offsets[row + 1] : 0;
  const int32 ticket = take_ticket(places, group > 0 ? group : NO_TICKET);
  __syncthreads();
  if (threadIdx.x < GROUPS && places[threadIdx.x] > 0) {
    int32 first = atomicAdd(&summary->placed[threadIdx.x], uint32(places[threadIdx.x]));
    for (int above = threadIdx.x + 1; above < GROUPS; ++above) {
      first += sizes[above];
    }
    places[threadIdx.x] = first;
  }
  __syncthreads();
  if (group > 0) {
    order[places[group] + ticket] = row;
    c_offsets[row + 1] = 0;
  }
  if (row == 0) {
    c_offsets[0] = 0;
  }
}

// Estimates how many distinct keys a block adds, by linear counting.
struct Sketch {
  static constexpr int BITS = 8 * SAMPLED_PRODUCTS;
  uint4 quads[BITS / 128];

  // Returns whether it set a bit.
  __device__ bool add(uint32 key) {
    const uint32 hash = key * 0x9e3779b1u / ((1ull << 32) / BITS);
    uint32* word = reinterpret_cast<uint32*>(quads) + hash / 32;
    const uint32 bit = 1u << hash % 32;
    return (*word & bit) == 0 && (atomicOr(word, bit) & bit) == 0;
  }

  __device__ static uint64 distinct(int32 bits_set, int32 keys) {
    return min(keys, int32(0.5f - BITS * log1pf(-float(bits_set) / BITS)));
  }
};

// A block takes some products of one row, from lists all along it.
extern "C" __global__ void __launch_bounds__(BLOCK) sample(FACTOR_PARAMETERS, Summary* summary) {
  __shared__ Sketch columns;
  __shared__ Sketch pages;
  __shared__ Batch batch;
  const uint32 lot = summary->lots[blockIdx.x];
  if (blockIdx.x < SAMPLES || lot == 0) {
    return;
  }
  Group& group = summary->groups[blockIdx.x / SAMPLES];
  const Entries row = FACTORS.a.row(row_of(lot));

  const int64 stride = (row.end - row.first - 1) / BLOCK + 1;
  Bounds bounds;
  team_fill(&columns, sizeof(Sketch));
  team_fill(&pages, sizeof(Sketch));
  batch.load<false>(FACTORS, row, row.first, [&](Entries) {
    const Entries list = FACTORS.list(row, row.first + threadIdx.x * stride);
    if (list.first < list.end) {
      bounds.add(b_columns[list.first], b_columns[list.end - 1]);
    }
    return Entries{list.first, list.first + min(list.end - list.first, Offset(SAMPLED_PRODUCTS))};
  });
  const int32 products = min(batch.products(), SAMPLED_PRODUCTS);
  int32 own = 0;  // The bits set in both sketches, in its two halves.
  static_assert(SAMPLED_PRODUCTS < 1 << 15);
  visit_products<false>(
      FACTORS.b, Cursor(batch, row, row.first), products,
      [&](int32 column, Value) { own += columns.add(column) + (pages.add(column / 32) << 16); });
  bounds = team_bounds(bounds);
  const int32 set = team_scan(own).total;
  if (threadIdx.x == 0 && products > 0) {
    const uint64 distinct = Sketch::distinct(set & 0xffff, products);
    const uint64 span = bounds.high - bounds.low + 1;
    atomicAdd(&group.samples, 1ull);
    atomicAdd(&group.entries, uint64(row.end - row.first));
    atomicAdd(&group.products, uint64(products));
    atomicAdd(&group.distinct, distinct);
    atomicAdd(&group.span, span);
    atomicMax(&group.most_distinct, distinct);
    atomicMax(&group.most_pages, Sketch::distinct(set >> 16, products));
    atomicMax(&group.most_span, span);
  }
}
