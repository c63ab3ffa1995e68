// Shrinks $COUNT partial sums at $BASE to the first $KEPT, in place.
for (int first = thread; first < $KEPT; first += $THREADS) {
  $TYPE sum = $DECODE(local[$BASE + first]);
  for (int next = first + $KEPT; next < $COUNT; next += $KEPT) {
    $TYPE part = $DECODE(local[$BASE + next]);
    sum = $FOLD;
  }
  local[$BASE + first] = $ENCODE(sum);
}
sync();
