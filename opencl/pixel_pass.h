// What the host tells pixel_pass.cl to do, valid as C++ and as OpenCL C. Every field is 32 bits wide. A plan is one
// array of such words, holding passes, tables and weights; offsets count words from its start.
#ifndef TRIROUTE_PIXEL_PASS_H
#define TRIROUTE_PIXEL_PASS_H

enum { kMostSteps = 12 };

enum StepKind { kCopy, kResampleAcross, kResampleDown, kBlurAcross, kBlurDown, kSobel, kConvolve };

/// In the order in which they apply.
enum MapFlag { kUnpremultiply = 1, kFirstTable = 2, kGray = 4, kSecondTable = 8, kPremultiply = 16 };

enum ResultForm { kLevels, kInterleavedTensor, kPlanarTensor };

/// The per-pixel stages between two others.
struct Maps {
  int flags;
  int channels;  ///< before them
  int first_table, second_table;
};

struct Box {
  int x, y, width, height;
};

/// Pixel (x, y) is number origin + x * x_step + y * y_step of its buffer, modulo 2^32. Crops, flips and turns are
/// nothing more than this.
struct Addressing {
  unsigned origin, x_step, y_step;
};

struct Step {
  int kind;
  int width, height;     ///< of the whole image that it makes
  int reach_x, reach_y;  ///< how far beyond a tile the later steps read its result
  int taps_x, taps_y;
  int first;    ///< a resampling's first input for each result
  int weights;  ///< a resampling's lie tap by tap, so that neighbouring work items read neighbouring words
  struct Maps then;
};

/// One launch. The first step reads global memory, and the others the tile that the step before left in local memory.
struct Pass {
  struct Addressing input;
  struct Maps on_load;
  int step_count;
  struct Step steps[kMostSteps];

  struct Box area;     ///< that is stored, in the last step's coordinates
  struct Box picture;  ///< the part of it that is not `fill`
  unsigned fill;
  struct Maps on_store;
  struct Addressing output;
  int transposes;
  int form;
  int result_channels;
  int swaps_red_blue;
  float gain[4], bias[4];

  int tile_width, tile_height;
  int second_tile;  ///< where it starts in local memory; steps write the two in turn
};

#endif
