// Matrix products, convolutions and pooling. A convolution's result lies as (channel, sample, position), which makes it
// the product of its weights and a matrix with a column for each position of the window.
#pragma OPENCL FP_CONTRACT ON

#ifdef SPATIAL
// The window's extents are KERNEL_EXTENTS, and their product TAPS. The innermost axis comes first.
typedef struct {
  int offset, sample_step, channel_step;
  struct {
    Divisor results;
    int stride, dilation, padding, extent, step;
  } axes[SPATIAL];
} Window;

// Finds the element under a tap, of which there are TAPS for each channel. Returns false where that is padding.
static bool find_tap(Window window, uint position, uint tap, int* offset) {
  const uint taps[SPATIAL] = {KERNEL_EXTENTS};
  bool inside = true;
  uint found = window.offset;  // unsigned, since it may wrap round in the padding
#pragma unroll
  for (int i = 0; i < SPATIAL; ++i) {
    const int result = take_digit(&position, window.axes[i].results);
    const int reach = (int)(tap % taps[i]) * window.axes[i].dilation - window.axes[i].padding;
    tap /= taps[i];
#if TRANSPOSED
    const int at = (result - reach) / window.axes[i].stride;
    inside &= at * window.axes[i].stride == result - reach;
#else
    const int at = result * window.axes[i].stride + reach;
#endif
    inside &= (uint)at < (uint)window.axes[i].extent;
    found += (uint)at * window.axes[i].step;
  }
  *offset = found + position * window.sample_step + tap * window.channel_step;
  return inside;
}
#endif

#ifdef KERNEL_unfold
// Writes out that matrix, for CLBlast.
KERNEL unfold(RESULT_PARAMETERS, uint count, global const DATA* data, Window window, Divisor positions) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  uint tap = index;
  const uint position = take_digit(&tap, positions);
  int offset;
  STORE(index, find_tap(window, position, tap, &offset) ? LOAD_DATA(offset) : 0);
}
#endif

#ifdef KERNEL_pool
KERNEL pool(RESULT_PARAMETERS, uint count, global const DATA* data, Window window, Divisor positions) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  uint channel = index;
  const uint position = take_digit(&channel, positions);
  Number total = GREATEST ? -INFINITY : 0;
  int found = 0;
  for (uint tap = 0; tap < TAPS; ++tap) {
    int offset;
    if (!find_tap(window, position, tap, &offset)) continue;
    const Number x = LOAD_DATA(offset + (int)channel * window.channel_step);
    total = GREATEST ? max_of(total, x) : total + x;
    ++found;
  }
  FINISH(index, GREATEST ? total : total / (COUNTS_PADDING ? TAPS : found));
}
#endif

#ifdef KERNEL_depthwise
// For groups with too few results to fill a tile. A warp reads one weight, and neighbouring data.
KERNEL depthwise(RESULT_PARAMETERS, uint count, global const DATA* data, Window window, Divisor positions,
                 global const LEFT* left, Walk left_rows, int left_step, Divisor results_in_group,
                 int channels_in_group) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  uint row = index;
  const uint position = take_digit(&row, positions);
  const int first_channel = quotient(row, results_in_group) * channels_in_group;
  const int weights = locate(left_rows, row);
  Number sum = 0;
  for (int channel = 0; channel < channels_in_group; ++channel) {
    for (int tap = 0; tap < TAPS; ++tap) {
      int offset;
      if (!find_tap(window, position, tap, &offset)) continue;
      sum += LOAD_LEFT(weights + (channel * TAPS + tap) * left_step) *
             LOAD_DATA(offset + (first_channel + channel) * window.channel_step);
    }
  }
  FINISH(index, sum);
}
#endif

#ifdef KERNEL_tiled
// A stack of products in one launch. A group of SIDE x SIDE work items makes a tile of the result, SHARE x SHARE each,
// from strips of both factors in local memory.
#define SHARE 4
#define TILE (SIDE * SHARE)
#define STRIP 16
#define LOADS (TILE * STRIP / GROUP)

// Which element of a strip a work item loads. Neighbours go along the depth where that is how the factor lies.
static int2 share_of_strip(int load, bool along_depth) {
  const int element = load * GROUP + (int)get_local_id(0);
  return along_depth ? (int2)(element / STRIP, element % STRIP) : (int2)(element % TILE, element / TILE);
}

KERNEL tiled(RESULT_PARAMETERS, int rows, int columns, int depth, Divisor row_tiles, Divisor column_tiles,
             global const LEFT* left, Walk left_matrices, Walk left_rows, int left_step, global const DATA* data,
#ifdef SPATIAL
             Window window
#else
             Walk data_matrices, Walk data_columns, int data_step
#endif
) {
  // The extra column keeps writes along the depth in different banks.
  local Number left_strip[STRIP][TILE + 1];
  local Number data_strip[STRIP][TILE + 1];
  uint matrix = get_group_id(0);
  const int first_column = take_digit(&matrix, column_tiles) * TILE;
  const int first_row = take_digit(&matrix, row_tiles) * TILE;
  const int x = get_local_id(0) % SIDE;
  const int y = get_local_id(0) / SIDE;

  // Beyond an edge, the last row or column is loaded again, and its results are dropped.
  int left_starts[LOADS];
  int data_starts[LOADS];
#pragma unroll
  for (int load = 0; load < LOADS; ++load) {
    const int row = min(first_row + share_of_strip(load, LEFT_ALONG_DEPTH).x, rows - 1);
    const int column = min(first_column + share_of_strip(load, DATA_ALONG_DEPTH).x, columns - 1);
    left_starts[load] = locate(left_matrices, matrix) + locate(left_rows, row);
#ifdef SPATIAL
    data_starts[load] = column;
#else
    data_starts[load] = locate(data_matrices, matrix) + locate(data_columns, column);
#endif
  }

  Number sums[SHARE][SHARE] = {{0}};
  for (int start = 0; start < depth; start += STRIP) {
#pragma unroll
    for (int load = 0; load < LOADS; ++load) {
      const int2 a = share_of_strip(load, LEFT_ALONG_DEPTH);
      const int2 b = share_of_strip(load, DATA_ALONG_DEPTH);
      left_strip[a.y][a.x] = start + a.y < depth ? LOAD_LEFT(left_starts[load] + (start + a.y) * left_step) : 0;
#ifdef SPATIAL
      int offset;
      const bool inside = find_tap(window, data_starts[load], matrix * depth + start + b.y, &offset);
      data_strip[b.y][b.x] = inside && start + b.y < depth ? LOAD_DATA(offset) : 0;
#else
      data_strip[b.y][b.x] = start + b.y < depth ? LOAD_DATA(data_starts[load] + (start + b.y) * data_step) : 0;
#endif
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < STRIP; ++k) {
#pragma unroll
      for (int i = 0; i < SHARE; ++i) {
#pragma unroll
        for (int j = 0; j < SHARE; ++j) sums[i][j] += left_strip[k][y + i * SIDE] * data_strip[k][x + j * SIDE];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  // A copy, so that the sums stay in registers while the maps are compiled once and not for each of them.
  Number results[SHARE * SHARE];
#pragma unroll
  for (int i = 0; i < SHARE * SHARE; ++i) results[i] = sums[i / SHARE][i % SHARE];
#pragma unroll 1
  for (int i = 0; i < SHARE * SHARE; ++i) {
    const int row = first_row + y + i / SHARE * SIDE;
    const int column = first_column + x + i % SHARE * SIDE;
    if (row < rows && column < columns) FINISH((matrix * rows + row) * columns + column, results[i]);
  }
}
#endif
