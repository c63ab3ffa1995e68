// The guard on fast forms. A thread keeps the largest size that it has seen, as
// bits, since drivers may drop a NaN from max(). Infinities and NaNs are larger
// than any number that way.
layout(binding = 0) uniform atomic_uint guard;
uint peak = 0u;
void watch(vec4 x, bool is_real, int lanes) {
  uvec4 size = floatBitsToUint(x) & 0x7fffffffu;
  size = mix(uvec4(0), size, lessThan(ivec4(0, 1, 2, 3), ivec4(lanes)));
  uint most = max(max(size.x, size.y), max(size.z, size.w));
  peak = is_real ? max(peak, most) : peak;
}
void raise_guard() {
  if (peak > $LIMITu) atomicCounterIncrement(guard);
}
