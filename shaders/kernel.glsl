// The frame of every kernel. A work group takes one tile, and runs a chain of
// steps over it that hand values on through `local`.
#version 310 es
$EXTENSIONS
precision highp float;
precision highp int;
layout(local_size_x = $THREADS) in;
#define sync() $SYNC
$DECLARATIONS
$DEFINITIONS
void main() {
  int thread = int(gl_LocalInvocationID.x);
  int group = int($GROUP);
  $STEPS
}
