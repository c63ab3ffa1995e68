"""A long dispatch in slices, as on a phone."""

import numpy as np

from testing import engines
from testing.net import Net
from testing.tensors import f32


def test_a_product_of_two_gigaflops_is_whole():
    net = Net()
    model = net.build(net.op("BATCH_MATMUL", [f32(1030, 1024), f32(1024, 1000)], f32(1030, 1000)))
    a, b = net.sample_inputs()
    (product,) = engines.Standalone(model, {"quirks": "flush_24"})([a, b])
    np.testing.assert_allclose(product, a @ b, atol=1e-2)
