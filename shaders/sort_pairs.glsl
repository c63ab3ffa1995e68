// What sort_step.glsl does in registers, to two texels of keys and their tags.
struct Items {
  ivec4 key;
  ivec4 tag;
};
// Leaves the lesser item of each lane in `a`, or where `down` is 1, in `b`.
void exchange(inout Items a, inout Items b, ivec4 down) {
  bvec4 after = mix(greaterThan(a.key, b.key), greaterThan(a.tag, b.tag),
                    equal(a.key, b.key));
  bvec4 swaps = notEqual(after, bvec4(down));
  Items first = Items(mix(a.key, b.key, swaps), mix(a.tag, b.tag, swaps));
  b = Items(mix(b.key, a.key, swaps), mix(b.tag, a.tag, swaps));
  a = first;
}
// A perfect shuffle. Lanes that paired items 4 apart then pair items 2 apart,
// then 1, and then 4 again.
void shuffle(inout Items a, inout Items b) {
  Items first = Items(ivec4(a.key.xy, b.key.xy).xzyw,
                      ivec4(a.tag.xy, b.tag.xy).xzyw);
  b = Items(ivec4(a.key.zw, b.key.zw).xzyw, ivec4(a.tag.zw, b.tag.zw).xzyw);
  a = first;
}
// Makes any eight items rise through `a`, and fall through `b`.
void make_bitonic(inout Items a, inout Items b) {
  exchange(a, b, ivec4(0, 1, 0, 1));
  shuffle(a, b);
  shuffle(a, b);
  exchange(a, b, ivec4(0, 1, 0, 1));
  shuffle(a, b);
  exchange(a, b, ivec4(0, 0, 1, 1));
  shuffle(a, b);
}
