// Decodes and draws outputs of any values, in shapes near those of each kind.

#include <fuzzer/FuzzedDataProvider.h>

#include <cstring>

#include "cli/decoders/kinds.h"

namespace glinfer::cli {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider bytes(data, size);
  // For an input of 32 by 32 pixels.
  const std::vector<Shape> models[] = {{{1, 3, 4}, {1, 3}, {1, 3}, {1}},
                                       {{1, 56, 16}, {1, 56, 1}},
                                       {{1, 8, 21}, {1, 8, 8, 2}},
                                       {{1, 56, 21}},
                                       {{1, 63, 7}},
                                       {{1, 5, 6}},
                                       {{1, 1, 17, 3}},
                                       {{1, 6, 56}},
                                       {{1, 195}, {1, 1}},
                                       {{1, 8, 8, 1}},
                                       {{1, 8, 8, 3}},
                                       {{1, 9, 9}},
                                       {{2, 5}},
                                       {{}}};
  const std::vector<std::string> kinds = KindNames();
  ViewOptions options;
  if (bytes.ConsumeBool())
    options.kind =
        kinds[bytes.ConsumeIntegralInRange<size_t>(0, kinds.size() - 1)];
  if (bytes.ConsumeBool())
    options.labels = Labels({{bytes.ConsumeIntegral<uint8_t>(), "a"}});
  ModelFacts facts;
  if (bytes.ConsumeBool()) {
    facts.metadata.yolo = {"pose", Labels({{0, "a"}}),
                           bytes.ConsumeIntegralInRange(0, 20),
                           bytes.ConsumeIntegralInRange(2, 3)};
  }
  const Photo photo(40, 10);
  Evidence evidence = {{},
                       facts,
                       {32,
                        32,
                        bytes.ConsumeBool(),
                        bytes.ConsumeBool() ? &photo : nullptr,
                        {0, -15, 40, 25}},
                       options};
  for (Shape shape :
       models[bytes.ConsumeIntegralInRange<size_t>(0, std::size(models) - 1)]) {
    for (int& side : shape) {
      if (bytes.ConsumeIntegral<uint8_t>() > 230)
        side = bytes.ConsumeIntegralInRange(0, 12);
    }
    evidence.outputs.push_back(
        {"", shape, std::vector<float>(Elements(shape)), bytes.ConsumeBool()});
  }
  const std::vector<uint8_t> rest = bytes.ConsumeRemainingBytes<uint8_t>();
  const size_t count = rest.size() / sizeof(float);
  for (Output& output : evidence.outputs) {
    for (size_t i = 0; count > 0 && i < output.values.size(); ++i) {
      std::memcpy(&output.values[i], &rest[i % count * sizeof(float)],
                  sizeof(float));
    }
  }
  Interpret(evidence).IgnoreError();
  return 0;
}

}  // namespace glinfer::cli
