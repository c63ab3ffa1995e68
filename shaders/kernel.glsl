// The frame of every kernel. A work group takes one tile, and runs a chain of
// steps over it that hand values on through `local`.
#version 310 es
$EXTENSIONS
precision highp float;
precision highp int;
layout(local_size_x = $THREADS) in;
#define sync() $SYNC
$DECLARATIONS
// A grid has one layer, but the driver does not know that.
float exact(float x) {
  return uintBitsToFloat(floatBitsToUint(x) ^ gl_WorkGroupID.z);
}
vec4 exact(vec4 x) {
  return uintBitsToFloat(floatBitsToUint(x) ^ gl_WorkGroupID.z);
}
$DEFINITIONS
void main() {
  int thread = int(gl_LocalInvocationID.x);
  int group = int($GROUP);
  $BODY
}
