// Batcher's bitonic network, over rows of $ROW texels in shared memory: keys
// from $KEYS, and their tags from $TAGS. Each round merges pairs of sorted runs.
// Its passes compare texels ever less far apart, and the last one goes on
// inside the texels.
for (int run = $FIRST_RUN; run < $ROW; run *= 2) {
  for (int gap = run; gap > 0; gap /= 2) {
    for (int pair = thread; pair < $PAIRS; pair += $THREADS) {
      int low = 2 * pair - (pair & (gap - 1));
      int high = low + gap;
      ivec4 down = ivec4((low & (2 * run) & ($ROW - 1)) != 0);
      Items a = Items(ivec4(local[$KEYS + low]), ivec4(local[$TAGS + low]));
      Items b = Items(ivec4(local[$KEYS + high]), ivec4(local[$TAGS + high]));
      if (run == 1) make_bitonic(a, b);
      exchange(a, b, down);
      if (gap == 1) {
        shuffle(a, b);
        exchange(a, b, down);
        shuffle(a, b);
        exchange(a, b, down);
        shuffle(a, b);
      }
      local[$KEYS + low] = uvec4(a.key);
      local[$TAGS + low] = uvec4(a.tag);
      local[$KEYS + high] = uvec4(b.key);
      local[$TAGS + high] = uvec4(b.tag);
    }
    sync();
  }
}
