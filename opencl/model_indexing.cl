// Operations whose indices are data. One that is out of range is reported, and never followed.
static bool check_index(long* index, int extent, global Fault* fault) {
  if (*index < -extent || *index >= extent) {
    report(fault, FAULT_INDEX, *index, extent);
    return false;
  }
  if (*index < 0) *index += extent;
  return true;
}

#ifdef KERNEL_gather
// `starts` leads to the first element of the line, `extent` long, from which each result is picked.
KERNEL gather(RESULT_PARAMETERS, uint count, global const DATA* data, Walk starts, int extent, int step,
              global const INDICES* indices, Walk index_elements) {
  const uint index = get_global_id(0);
  if (index >= count) return;
  long pick = indices[locate(index_elements, index)];
  FINISH(index, check_index(&pick, extent, fault) ? LOAD_DATA(locate(starts, index) + (int)pick * step) : 0);
}
#endif

#ifdef KERNEL_scatter
// The result already holds the data. Updates meet only within a line, so a work item does each line's in order.
KERNEL scatter(RESULT_PARAMETERS, uint lines, int length, Walk result_starts, int extent, int result_step,
               global const INDICES* indices, Walk index_starts, int index_step, global const DATA* data, Walk starts,
               int step) {
  const uint line = get_global_id(0);
  if (line >= lines) return;
  for (int i = 0; i < length; ++i) {
    long pick = indices[locate(index_starts, line) + i * index_step];
    if (!check_index(&pick, extent, fault)) continue;
    const int target = locate(result_starts, line) + (int)pick * result_step;
    const Number update = LOAD_DATA(locate(starts, line) + i * step);
#ifdef COMBINE
    STORE(target, COMBINE(LOAD_RESULT(target), update));
#else
    STORE(target, update);
#endif
  }
}
#endif
