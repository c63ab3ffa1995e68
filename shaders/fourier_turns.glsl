// What fourier_step.glsl does in registers. A vec4 is two complex numbers.
vec4 times(vec4 a, vec2 b) { return a * b.x + a.yxwz * vec2(-b.y, b.y).xyxy; }
// exp(-2 pi i t) for t in [0, 1/4]. A driver's sin and cos may be off by 2^-11,
// so these are their series about an eighth of a turn.
vec2 rotation(float t) {
  float x = (t - 0.125) * 6.283185307;
  float s = x * x;
  float sine = x + x * s * (-1.0 / 6.0 + s * (1.0 / 120.0 +
      s * (-1.0 / 5040.0 + s * (1.0 / 362880.0))));
  float cosine = 1.0 + s * (-0.5 + s * (1.0 / 24.0 +
      s * (-1.0 / 720.0 + s * (1.0 / 40320.0))));
  return t == 0.0 ? vec2(1, 0)
                  : vec2(cosine - sine, -cosine - sine) * 0.7071067812;
}
