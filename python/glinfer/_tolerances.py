# How far from the CPU's an output may be, as a relative L2 distance. The glinfer command and the tests read this file
# too, so it holds nothing but comments and plain numbers.

FP32 = 1e-3
FP16 = 2e-2
# One rounding that falls the other way spreads through a quantized model.
QUANTIZED = 5e-2
