// Stockham's transform of rows of $ROW texels, whose passes go back and forth
// between two places in shared memory. The even and the odd numbers of a row
// are transformed side by side, and the last pass joins them.
{
  int from = $FROM;
  int to = $TO;
  for (int run = 1; run * 4 <= $ROW; run *= 4) {
    for (int item = thread; item < $SIZE / 4; item += $THREADS) {
      int t = item & ($ROW / 4 - 1);
      int first = from + 4 * (item - t) + t;
      vec4 a = uintBitsToFloat(local[first]);
      vec4 b = uintBitsToFloat(local[first + $ROW / 4]);
      vec4 c = uintBitsToFloat(local[first + $ROW / 2]);
      vec4 d = uintBitsToFloat(local[first + $ROW / 4 * 3]);
      vec4 turned = (b - d).yxwz * vec4(1, -1, 1, -1);
      vec2 w = rotation(float(t & -run) / float($ROW));
      vec2 w2 = times(w.xyxy, w).xy;
      first = to + 4 * item - 3 * (t & (run - 1));
      local[first] = floatBitsToUint((a + c) + (b + d));
      local[first + run] = floatBitsToUint(times((a - c) + turned, w));
      local[first + 2 * run] = floatBitsToUint(times((a + c) - (b + d), w2));
      local[first + 3 * run] =
          floatBitsToUint(times((a - c) - turned, times(w2.xyxy, w).xy));
    }
    sync();
    from = to;
    to = $FROM + $TO - from;
  }
  for (int item = thread; item < $SIZE / 2; item += $THREADS) {
    int t = item & ($ROW / 2 - 1);
    int row = 2 * (item - t);
    vec4 pair[2];
    for (int i = 0; i < 2; ++i) {
      // A row that is no power of four still lacks a pass of radix 2.
      int k = 2 * t + i;
      int first = from + row + ($HALVES ? k & ($ROW / 2 - 1) : k);
      pair[i] = uintBitsToFloat(local[first]);
      if ($HALVES) {
        vec4 other = uintBitsToFloat(local[first + $ROW / 2]);
        pair[i] += k < $ROW / 2 ? other : -other;
      }
      vec2 w = rotation(float(k & ($ROW / 2 - 1)) / float(2 * $ROW));
      pair[i].zw = times(pair[i], k < $ROW / 2 ? w : vec2(w.y, -w.x)).zw;
    }
    vec4 even = vec4(pair[0].xy, pair[1].xy);
    vec4 odd = vec4(pair[0].zw, pair[1].zw);
    local[to + row + t] = floatBitsToUint(even + odd);
    local[to + row + t + $ROW / 2] = floatBitsToUint(even - odd);
  }
  sync();
}
