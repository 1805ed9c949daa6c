// Operations along lines of an array. `lanes` work items share a line, `lane_step` apart in their group, which the
// host chooses so that neighbouring work items read neighbouring elements.
#define LINE_PARAMETERS global const DATA *data, Walk starts, Walk along, int lines, int length
#define LANE_PARAMETERS int lanes, int lane_step
#define ELEMENT(position) LOAD_DATA(start + locate(along, position))
#define FOR_SHARE(position) for (int position = team.lane; position < length; position += team.lanes)

// Keeps what rounding has dropped, so that the error does not grow with the length.
typedef struct {
  Number sum, lost;
} Total;

static Total plus(Total total, Number x) {
  const Number corrected = x - total.lost;
  const Number sum = total.sum + corrected;
#if FLOATING
  total.lost = isfinite(sum) ? (sum - total.sum) - corrected : 0;
#endif
  total.sum = sum;
  return total;
}

typedef struct {
  int line, lane, lanes, lane_step;
  bool writes;  // those beyond the last line repeat it, since every work item must reach every barrier
} Team;

static Team team_of(int lines, LANE_PARAMETERS) {
  const int id = get_local_id(0);
  const int line = get_group_id(0) * (GROUP / lanes) + id % lane_step + id / (lane_step * lanes) * lane_step;
  const Team team = {min(line, lines - 1), id / lane_step % lanes, lanes, lane_step, line < lines};
  return team;
}

// Leaves in `value` what `combine` makes of every lane's.
#define ACROSS_LANES(value, combine)                                                       \
  {                                                                                        \
    const int id = get_local_id(0);                                                        \
    shared[id] = value;                                                                    \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
    for (int gap = team.lanes / 2; gap > 0; gap /= 2) {                                    \
      if (team.lane < gap) shared[id] = combine(shared[id], shared[id + gap * lane_step]); \
      barrier(CLK_LOCAL_MEM_FENCE);                                                        \
    }                                                                                      \
    value = shared[id - team.lane * lane_step];                                            \
    barrier(CLK_LOCAL_MEM_FENCE);                                                          \
  }

#ifdef KERNEL_sum
KERNEL sum(RESULT_PARAMETERS, LINE_PARAMETERS, LANE_PARAMETERS, int divisor) {
  local Number shared[GROUP];
  const Team team = team_of(lines, lanes, lane_step);
  const int start = locate(starts, team.line);
  Total total = {0, 0};
  FOR_SHARE(i) total = plus(total, ELEMENT(i));
  ACROSS_LANES(total.sum, add_of)
  if (team.writes && team.lane == 0) FINISH(team.line, total.sum / divisor);
}
#endif

#ifdef KERNEL_reduce
// By COMBINE. No line has fewer elements than lanes.
KERNEL reduce(RESULT_PARAMETERS, LINE_PARAMETERS, LANE_PARAMETERS) {
  local Number shared[GROUP];
  const Team team = team_of(lines, lanes, lane_step);
  const int start = locate(starts, team.line);
  Number value = ELEMENT(team.lane);
  for (int i = team.lane + lanes; i < length; i += lanes) value = COMBINE(value, ELEMENT(i));
  ACROSS_LANES(value, COMBINE)
  if (team.writes && team.lane == 0) FINISH(team.line, value);
}
#endif

#ifdef KERNEL_arg_extreme
// The first of equals wins. As in a plain search, a NaN wins only by being first in its line.
#define IS_BETTER(x, at, best, best_at) \
  (is_missing(best) ? best_at != 0      \
   : is_missing(x)  ? at == 0           \
                    : (GREATEST ? x > best : x < best) || (x == best && at < best_at))
#define BETTER_POSITION(a, b) (IS_BETTER(ELEMENT(b), b, ELEMENT(a), a) ? b : a)

KERNEL arg_extreme(RESULT_PARAMETERS, LINE_PARAMETERS, LANE_PARAMETERS) {
  local int shared[GROUP];
  const Team team = team_of(lines, lanes, lane_step);
  const int start = locate(starts, team.line);
  int position = team.lane;
  Number extreme = ELEMENT(position);
  for (int i = position + lanes; i < length; i += lanes) {
    const Number element = ELEMENT(i);
    if (!IS_BETTER(element, i, extreme, position)) continue;
    extreme = element;
    position = i;
  }
  ACROSS_LANES(position, BETTER_POSITION)
  if (team.writes && team.lane == 0) STORE(team.line, position);
}
#endif

#ifdef KERNEL_softmax
KERNEL softmax(RESULT_PARAMETERS, LINE_PARAMETERS, LANE_PARAMETERS, Walk result_starts, int result_step) {
  local Number shared[GROUP];
  const Team team = team_of(lines, lanes, lane_step);
  const int start = locate(starts, team.line);
  Number greatest = -INFINITY;
  FOR_SHARE(i) greatest = fmax(greatest, ELEMENT(i));
  ACROSS_LANES(greatest, fmax)
  Total total = {0, 0};
  FOR_SHARE(i) total = plus(total, exp(ELEMENT(i) - greatest));
  ACROSS_LANES(total.sum, add_of)
  if (!team.writes) return;
  const int first = locate(result_starts, team.line);
  FOR_SHARE(i) {
    const Number shifted = ELEMENT(i) - greatest;
    FINISH(first + i * result_step, LOGARITHM ? shifted - log(total.sum) : exp(shifted) / total.sum);
  }
}
#endif

#ifdef KERNEL_layer_norm
KERNEL layer_norm(RESULT_PARAMETERS, LINE_PARAMETERS, LANE_PARAMETERS, Walk result_starts, int result_step,
                  float epsilon) {
  local Number shared[GROUP];
  const Team team = team_of(lines, lanes, lane_step);
  const int start = locate(starts, team.line);
  Total total = {0, 0};
  FOR_SHARE(i) total = plus(total, ELEMENT(i));
  ACROSS_LANES(total.sum, add_of)
  const Number mean = total.sum / length;
  Total squares = {0, 0};
  FOR_SHARE(i) {
    const Number centred = ELEMENT(i) - mean;
    squares = plus(squares, centred * centred);
  }
  ACROSS_LANES(squares.sum, add_of)
  if (!team.writes) return;
  const Number scale = 1 / sqrt(squares.sum / length + epsilon);
  const int first = locate(result_starts, team.line);
  FOR_SHARE(i) FINISH(first + i * result_step, (ELEMENT(i) - mean) * scale);
}
#endif

#ifdef KERNEL_running_sum
// A work item for each line.
KERNEL running_sum(RESULT_PARAMETERS, LINE_PARAMETERS, Walk result_starts, int result_step) {
  if (get_global_id(0) >= lines) return;
  const int start = locate(starts, get_global_id(0));
  const int first = locate(result_starts, get_global_id(0));
  Total total = {0, 0};
  for (int i = 0; i < length; ++i) {
    total = plus(total, ELEMENT(i));
    STORE(first + i * result_step, total.sum);
  }
}
#endif

#ifdef KERNEL_merge
// NaN is greatest, and equal elements keep their order.
static bool precedes(Number a, int a_at, Number b, int b_at) {
  if (a < b || (!is_missing(a) && is_missing(b))) return !DESCENDING;
  if (b < a || (!is_missing(b) && is_missing(a))) return DESCENDING;
  return a_at < b_at;
}

// One round of a merge sort of positions. `sorted` has ordered runs of `width`, and is not read where that is 1.
// Each element finds its place by searching the run that its own is merged with.
KERNEL merge(RESULT_PARAMETERS, LINE_PARAMETERS, global const SORTED* sorted, uint width) {
  const uint index = get_global_id(0);
  if (index / length >= lines) return;
  const uint place = index % length;
  const uint line = index - place;
  const int start = locate(starts, index / length);
  const int mine = width == 1 ? place : sorted[index];
  const Number value = ELEMENT(mine);
  const uint other_run = min((place ^ width) & ~(width - 1), (uint)length);
  uint low = other_run;
  for (uint high = min(other_run + width, (uint)length); low < high;) {
    const uint middle = (low + high) / 2;
    const int theirs = width == 1 ? middle : sorted[line + middle];
    if (precedes(ELEMENT(theirs), theirs, value, mine)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  STORE(line + (place & ~width) + (low - other_run), mine);
}
#endif
