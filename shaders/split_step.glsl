// A reduction that several threads share. Each worker folds its share of the
// terms for a block of results. The partial sums meet in shared memory, share
// after share, and then any thread finishes any result.
{
  $SUMS
  if (thread < $HIDDEN_WORKERS) {
    $REDUCE
  }
  $WAIT_FOR_READERS
  if (thread < $WORKERS) {
    $STORE_SUMS
  }
  sync();
  $FOLDS
  $FINISH
}
