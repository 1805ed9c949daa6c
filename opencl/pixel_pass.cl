// A run of pixel stages in one launch, a tile to a work group. Follows pixel_math.h and pixel_pass.h.
//
// Defined by the host: CHANNELS, of the images that the steps filter. All else is read from the plan, so one compiled
// program serves every chain and size. Branches on the plan go the same way in a whole work group.
//
// A pixel is one word, a channel to a byte, so neighbouring work items use neighbouring banks of local memory. Tiles
// reach beyond the image and hold its reflection there, which keeps borders out of the filters' loops.

/// Not for functions that return a struct, whose inlined form Oclgrind cannot run.
#define INLINE static inline __attribute__((always_inline))
#define EACH_CHANNEL(c) _Pragma("unroll") for (int c = 0; c < CHANNELS; ++c)

/// Two channels, each with room for 16 bits.
#define EVEN_BYTES(word) ((word) & 0x00ff00ffu)
#define ODD_BYTES(word) EVEN_BYTES((word) >> 8)

INLINE int level_of(uint pixel, int channel) { return (pixel >> (8 * channel)) & 255; }
INLINE uint as_channel(int level, int channel) { return (uint)level << (8 * channel); }

INLINE uint looked_up(uint pixel, global const int* words, bool is_gray) {
  global const uchar* table = (global const uchar*)words;
  if (is_gray) return table[pixel & 255];
  return table[pixel & 255] | as_channel(table[level_of(pixel, 1)], 1) | as_channel(table[level_of(pixel, 2)], 2) |
         (pixel & 0xff000000u);
}

INLINE uint scaled_by_alpha(uint pixel, bool multiply) {
  const int alpha = level_of(pixel, 3);
  uint scaled = as_channel(alpha, 3);
  for (int c = 0; c < 3; ++c) {
    const int level = level_of(pixel, c);
    scaled |= as_channel(multiply ? pixel_premultiply(level, alpha) : pixel_unpremultiply(level, alpha), c);
  }
  return scaled;
}

INLINE uint mapped(uint pixel, const struct Maps* maps, global const int* plan) {
  if (maps->flags == 0) return pixel;
  if (CHANNELS == 4 && maps->flags & kUnpremultiply) pixel = scaled_by_alpha(pixel, false);
  if (maps->flags & kFirstTable) pixel = looked_up(pixel, plan + maps->first_table, maps->channels == 1);
  if (maps->flags & kGray) pixel = pixel_gray(level_of(pixel, 0), level_of(pixel, 1), level_of(pixel, 2));
  if (maps->flags & kSecondTable) pixel = looked_up(pixel, plan + maps->second_table, true);
  if (CHANNELS == 4 && maps->flags & kPremultiply) pixel = scaled_by_alpha(pixel, true);
  return pixel;
}

INLINE uint number_of(const struct Addressing* addressing, int x, int y) {
  return addressing->origin + (uint)x * addressing->x_step + (uint)y * addressing->y_step;
}

/// A box's pixels in local memory. Rows are an odd number of words apart, so that a column meets no bank twice.
/// After a blur across, a second plane holds the odd channels.
typedef struct {
  local uint* words;
  struct Box box;
} Tile;

INLINE int pitch_of(const Tile* tile) { return tile->box.width | 1; }
INLINE int plane_of(const Tile* tile) { return pitch_of(tile) * tile->box.height; }
INLINE int cell_of(const Tile* tile, int x, int y) { return (y - tile->box.y) * pitch_of(tile) + (x - tile->box.x); }

/// What a step reads: the image where it is `direct`, else the tile. Callers pass `direct` as a constant.
typedef struct {
  global const int* plan;
  global const uchar* image;
  struct Addressing addressing;
  struct Maps maps;
  Tile tile;
} Source;

INLINE uint read_pixel(const Source* source, bool direct, int x, int y) {
  if (!direct) return source->tile.words[cell_of(&source->tile, x, y)];
  const int channels = source->maps.channels;
  global const uchar* const levels = source->image + (size_t)number_of(&source->addressing, x, y) * channels;
  const uint pixel = channels == 4   ? *(global const uint*)levels
                     : channels == 3 ? levels[0] | as_channel(levels[1], 1) | as_channel(levels[2], 2)
                                     : levels[0];
  return mapped(pixel, &source->maps, source->plan);
}

/// The same, for a position that may be beyond the border.
INLINE uint read_near(const Source* source, bool direct, const struct Step* step, int x, int y) {
  if (!direct) return read_pixel(source, false, x, y);
  return read_pixel(source, true, pixel_reflect(x, step->width), pixel_reflect(y, step->height));
}

INLINE uint resampled(const Source* source, bool direct, const struct Step* step, int x, int y) {
  const bool across = step->kind == kResampleAcross;
  const int position = across ? x : y, size = across ? step->width : step->height;
  const int first = source->plan[step->first + position];
  int sums[4] = {0, 0, 0, 0};
  for (int tap = 0; tap < step->taps_x * step->taps_y; ++tap) {
    const int weight = source->plan[step->weights + tap * size + position];
    const uint pixel = read_pixel(source, direct, across ? first + tap : x, across ? y : first + tap);
    EACH_CHANNEL(c) sums[c] += weight * level_of(pixel, c);
  }
  uint result = 0;
  EACH_CHANNEL(c) result |= as_channel(pixel_resampled(sums[c]), c);
  return result;
}

/// Returns the even channels' sums, and sets the odd channels'.
INLINE uint blurred_across(const Source* source, bool direct, const struct Step* step, int x, int y, uint* odd) {
  uint even = 0;
  for (int tap = 0; tap < step->taps_x; ++tap) {
    const uint weight = source->plan[step->weights + tap];
    const uint pixel = read_near(source, direct, step, x + tap - step->taps_x / 2, y);
    even += weight * (CHANNELS == 1 ? pixel : EVEN_BYTES(pixel));
    if (CHANNELS > 1) *odd += weight * ODD_BYTES(pixel);
  }
  return even;
}

INLINE uint blurred_down(const Source* source, const struct Step* step, int x, int y) {
  const Tile* const tile = &source->tile;
  int cell = cell_of(tile, x, y - step->taps_y / 2);
  int sums[4] = {0, 0, 0, 0};
  for (int tap = 0; tap < step->taps_y; ++tap, cell += pitch_of(tile)) {
    const int weight = source->plan[step->weights + tap];
    const uint even = tile->words[cell], odd = CHANNELS > 1 ? tile->words[cell + plane_of(tile)] : 0;
    EACH_CHANNEL(c) sums[c] += weight * (int)(((c % 2 == 0 ? even : odd) >> (c / 2 * 16)) & 0xffff);
  }
  uint result = 0;
  EACH_CHANNEL(c) result |= as_channel(pixel_blurred(0, sums[c]), c);
  return result;
}

INLINE uint gradient(const Source* source, int x, int y) {
#define NEAR(dx, dy) level_of(read_pixel(source, false, x + dx, y + dy), c)
  uint result = 0;
  EACH_CHANNEL(c) {
    const int falling = NEAR(1, 1) - NEAR(-1, -1), rising = NEAR(1, -1) - NEAR(-1, 1);
    const int across = falling + rising + 2 * (NEAR(1, 0) - NEAR(-1, 0));
    const int down = falling - rising + 2 * (NEAR(0, 1) - NEAR(0, -1));
    result |= as_channel(pixel_magnitude(min(across * across + down * down, 65535)), c);
  }
  return result;
#undef NEAR
}

INLINE uint convolved(const Source* source, bool direct, const struct Step* step, int x, int y) {
  global const int* weight = source->plan + step->weights;
  float sums[4] = {0, 0, 0, 0};
  for (int row = 0; row < step->taps_y; ++row) {
    for (int column = 0; column < step->taps_x; ++column, ++weight) {
      const uint pixel = read_near(source, direct, step, x + column - step->taps_x / 2, y + row - step->taps_y / 2);
      EACH_CHANNEL(c) sums[c] += as_float(*weight) * (float)level_of(pixel, c);
    }
  }
  uint result = 0;
  EACH_CHANNEL(c) result |= as_channel((int)pixel_round(sums[c]), c);
  return result;
}

/// A work item's way through rows of `width` cells, a work group's worth at a time and with no division on the way.
typedef struct {
  int x, y, width, dx, dy;
} Walk;

static inline Walk start_walk(int width) {
  const int first = get_local_id(0), stride = get_local_size(0);
  const Walk walk = {first % width, first / width, width, stride % width, stride / width};
  return walk;
}

INLINE void advance(Walk* walk) {
  const int wraps = walk->x + walk->dx >= walk->width;
  walk->x += walk->dx - wraps * walk->width;
  walk->y += walk->dy + wraps;
}

INLINE void run_step(const Source* source, bool direct, const struct Step* step, const Tile* target) {
  for (Walk walk = start_walk(target->box.width); walk.y < target->box.height; advance(&walk)) {
    const int x = pixel_reflect(target->box.x + walk.x, step->width);
    const int y = pixel_reflect(target->box.y + walk.y, step->height);
    const int cell = walk.y * pitch_of(target) + walk.x;
    uint pixel = 0;
    if (direct && step->kind == kCopy) {
      pixel = read_pixel(source, true, x, y);
    } else if (step->kind == kResampleAcross || step->kind == kResampleDown) {
      pixel = resampled(source, direct, step, x, y);
    } else if (step->kind == kBlurAcross) {
      uint odd = 0;
      pixel = blurred_across(source, direct, step, x, y, &odd);
      if (CHANNELS > 1) target->words[cell + plane_of(target)] = odd;
    } else if (step->kind == kConvolve) {
      pixel = convolved(source, direct, step, x, y);
    } else if (!direct) {
      pixel = step->kind == kSobel ? gradient(source, x, y) : blurred_down(source, step, x, y);
    }
    target->words[cell] = mapped(pixel, &step->then, source->plan);
  }
}

static inline struct Box overlap(struct Box a, struct Box b) {
  const int x = max(a.x, b.x), y = max(a.y, b.y);
  const struct Box both = {x, y, min(a.x + a.width, b.x + b.width) - x, min(a.y + a.height, b.y + b.height) - y};
  return both;
}

/// What a step has to make for the last step to make `wanted`.
static inline struct Box box_for(struct Box wanted, global const struct Pass* pass, int index, global const int* plan) {
  const int reach_x = pass->steps[index].reach_x, reach_y = pass->steps[index].reach_y;
  struct Box box = {wanted.x - reach_x, wanted.y - reach_y, wanted.width + 2 * reach_x, wanted.height + 2 * reach_y};
  if (index + 1 == pass->step_count) return box;
  global const struct Step* const next = &pass->steps[index + 1];
  global const int* const first = plan + next->first;
  if (next->kind == kResampleAcross) {
    const int end = first[min(box.x + box.width, next->width) - 1] + next->taps_x;
    box.x = first[max(box.x, 0)];
    box.width = end - box.x;
  } else if (next->kind == kResampleDown) {
    const int end = first[min(box.y + box.height, next->height) - 1] + next->taps_y;
    box.y = first[max(box.y, 0)];
    box.height = end - box.y;
  }
  return box;
}

INLINE void store_pixel(global const struct Pass* pass, global uchar* result, size_t number, uint pixel) {
  const int channels = pass->result_channels;
  if (pass->form == kLevels && channels == 4) {
    ((global uint*)result)[number] = pixel;
  } else if (pass->form == kLevels) {
    for (int c = 0; c < channels; ++c) result[number * channels + c] = level_of(pixel, c);
  } else {
    const size_t plane = (size_t)pass->area.width * pass->area.height;
    for (int c = 0; c < channels; ++c) {
      const int level = level_of(pixel, pass->swaps_red_blue && c < 3 ? 2 - c : c);
      ((global float*)result)[pass->form == kPlanarTensor ? c * plane + number : number * channels + c] =
          pixel_normalize(level, pass->gain[c], pass->bias[c]);
    }
  }
}

/// Walks along the result's rows, which after a quarter turn are the tile's columns.
INLINE void store_box(global const struct Pass* pass, global const int* plan, const Tile* tile, struct Box box,
                      global uchar* result) {
  const struct Addressing addressing = pass->output;
  const struct Maps maps = pass->on_store;
  const bool turned = pass->transposes;
  for (Walk walk = start_walk(turned ? box.height : box.width); walk.y < (turned ? box.width : box.height);
       advance(&walk)) {
    const int x = box.x + (turned ? walk.y : walk.x), y = box.y + (turned ? walk.x : walk.y);
    const bool inside =
        x >= tile->box.x && x < tile->box.x + tile->box.width && y >= tile->box.y && y < tile->box.y + tile->box.height;
    const uint pixel = inside ? tile->words[cell_of(tile, x, y)] : pass->fill;
    store_pixel(pass, result, number_of(&addressing, x, y), mapped(pixel, &maps, plan));
  }
}

/// Dimension 0 counts tiles in reading order, and dimension 1 images. The pitches are in bytes, and multiples of four.
kernel void pixel_pass(global const int* restrict plan, int pass_offset, global const uchar* restrict input,
                       ulong input_pitch, global uchar* restrict output, ulong output_pitch, local uint* tiles) {
  global const struct Pass* const pass = (global const struct Pass*)(plan + pass_offset);
  const int columns = (pass->area.width + pass->tile_width - 1) / pass->tile_width;
  const int group = get_group_id(0);
  const struct Box whole = {pass->area.x + group % columns * pass->tile_width,
                            pass->area.y + group / columns * pass->tile_height, pass->tile_width, pass->tile_height};
  const struct Box stored = overlap(whole, pass->area);
  const struct Box wanted = overlap(stored, pass->picture);
  const bool only_fill = wanted.width <= 0 || wanted.height <= 0;

  Source source = {plan, input + get_group_id(1) * input_pitch, pass->input, pass->on_load, {tiles, wanted}};
  for (int index = 0; index < pass->step_count; ++index) {
    if (!only_fill) {
      const struct Step step = pass->steps[index];
      const Tile target = {tiles + index % 2 * pass->second_tile, box_for(wanted, pass, index, plan)};
      if (index == 0) {
        run_step(&source, true, &step, &target);
      } else {
        run_step(&source, false, &step, &target);
      }
      source.tile = target;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (stored.height > 0) store_box(pass, plan, &source.tile, stored, output + get_group_id(1) * output_pitch);
}
