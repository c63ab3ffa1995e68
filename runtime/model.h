// The C++ API: runs a .tflite model on the GPU, with no TFLite.
//
//   absl::StatusOr<glinfer::Model> model = glinfer::Model::Load("net.tflite");
//   if (!model.ok()) return model.status();
//   return model->Run({pixels.data()}, {scores.data()});

#ifndef GLINFER_RUNTIME_MODEL_H_
#define GLINFER_RUNTIME_MODEL_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "common/types.h"
#include "image/frame.h"
#include "image/texture_output.h"
#include "ops/tensor_type.h"
#include "runtime/binding.h"
#include "runtime/options.h"

namespace glinfer {

namespace ops {
struct ModelFile;
struct Signature;
}  // namespace ops

class Device;
class Executable;

using TensorType = ops::TensorType;

struct TensorInfo {
  std::string name;  // In the signature, if the model has one.
  TensorType type = TensorType::kFloat32;
  Shape shape;
  size_t bytes = 0;
  // real = scale * (stored - zero_point). The scale is 0 if not quantized.
  float scale = 0;
  int zero_point = 0;
};

// One signature of a model. Inputs and outputs are in the order of its
// subgraph. One thread at a time may use a Model, and it may be any thread.
class Model {
 public:
  // Both check the whole file and open a device, unless one is given, but leave
  // compiling to the first use. They give the model's first signature. The file
  // is mapped, and must not change while it is in use. It may be a .litertlm or
  // .task bundle: see Options::member.
  static absl::StatusOr<Model> Load(const std::string& path,
                                    const Options& options = {},
                                    std::shared_ptr<Device> device = nullptr);
  static absl::StatusOr<Model> FromBytes(
      std::string bytes, const Options& options = {},
      std::shared_ptr<Device> device = nullptr);

  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  // ---- Signatures and shapes.

  std::vector<std::string> signatures() const;
  // Shares the file, the device and the named states. It has its own shapes,
  // bindings and variable tensors.
  absl::StatusOr<Model> Signature(absl::string_view key) const;

  const std::vector<TensorInfo>& inputs() const;
  // Fails if the model cannot take the inputs' present shapes. The span lasts
  // until the next Resize.
  absl::StatusOr<absl::Span<const TensorInfo>> outputs();

  // Both take the name in the signature or that of the tensor.
  absl::StatusOr<int> InputIndex(absl::string_view name) const;
  absl::StatusOr<int> OutputIndex(absl::string_view name) const;

  // The programs of the last few shapes are kept, so going back is quick. All
  // shapes and signatures share the weights.
  absl::Status Resize(int input, const Shape& shape);

  // ---- Running.

  // Compiles now, for the present shapes and bindings, and not in the first
  // run.
  absl::Status Compile();

  // Runs and waits. Each list is empty or has a pointer for each tensor, to its
  // TensorInfo::bytes. The pointer is null for a tensor that is bound to a GL
  // object, that is carried, or that uses the lent memory below.
  absl::Status Run(absl::Span<const void* const> inputs = {},
                   absl::Span<void* const> outputs = {});

  // The two halves of Run. Start returns once the work is submitted. Outputs
  // that are bound need no Wait: later commands in the context see them. With
  // fp16 or Winograd layers, Start waits for a run that uses GL objects or
  // variables, in case it must be repeated; but see Options::defer_guard.
  absl::Status Start(absl::Span<const void* const> inputs = {});
  absl::Status Wait(absl::Span<void* const> outputs = {});

  // Both stop a run between the turns of a loop, as Options::time_limit does,
  // and it fails. Any thread may cancel the run that is under way. `interrupt`
  // is asked every 20 ms or so, on the thread of the run, whether to cancel it.
  void Cancel();
  void SetInterrupt(std::function<bool()> interrupt);

  // Memory that the GPU reads and writes, which saves a copy. It lasts until
  // the model changes: in a shape, an image, a mask, or whether and how wide a
  // texture is bound.
  absl::StatusOr<absl::Span<char>> LendInput(int input);
  absl::StatusOr<absl::Span<const char>> LendOutput(int output);

  // A binding holds for all later runs, and replaces an image or a mask. Its
  // size is checked at once if the model is compiled, and otherwise when it is.
  // A run fails if an output's memory overlaps that of another binding.
  absl::Status BindInput(int input, const Binding& binding);
  absl::Status BindOutput(int output, const Binding& binding);

  // ---- State, which stays on the GPU from run to run.

  // Each later run reads the input from the state of this name, or leaves the
  // output in it, until the tensor is bound to something else. A new name makes
  // a state of the tensor's present shape, filled with zeros. All signatures
  // share the names. A run that fails leaves each state as it was, unless its
  // error says otherwise.
  absl::Status CarryInput(int input, absl::string_view state);
  absl::Status CarryOutput(int output, absl::string_view state);

  // The named states, which include resource variables, and then this
  // signature's variable tensors, such as an LSTM's. They last as the model
  // does.
  std::vector<const TensorInfo*> states() const;
  // The span has exactly the state's bytes.
  absl::Status ReadState(absl::string_view name, absl::Span<char> to);
  absl::Status WriteState(absl::string_view name, absl::Span<const char> from);
  // Gives each of states() its first value again.
  void ResetState();

  // ---- Frames in, masks out. Conversion and resize are compiled into the
  // model.

  absl::Status SetImageInput(int input, const ImageInput& image);
  // Gives the frame of the next runs, after all changes to the model. Returns
  // the matrix that maps results back to the frame.
  absl::StatusOr<FrameMatrix> SetFrame(int input, const Frame& frame);
  // Another texture with the same `mask` needs no new programs.
  absl::Status SetTextureOutput(int output, const TextureOutput& mask,
                                uint32_t texture);

  // ---- What lies beneath.

  const std::shared_ptr<Device>& device() const;

  // Compiles, and gives the result to describe, profile or tune. It lasts as
  // long as lent memory does.
  absl::StatusOr<Executable*> executable();

  // For the library's own tools: the file, and the signature's subgraph in it.
  const ops::ModelFile& file() const;
  absl::Span<const uint8_t> file_bytes() const;
  int subgraph() const;

 private:
  struct Source;
  struct Self;

  explicit Model(std::unique_ptr<Self> self);
  static absl::StatusOr<Model> Open(std::shared_ptr<const void> memory,
                                    size_t size, const Options& options,
                                    std::shared_ptr<Device> device);
  static absl::StatusOr<Model> Enter(std::shared_ptr<const Source> source,
                                     const ops::Signature* signature);

  absl::Status CheckStatesFit();

  std::unique_ptr<Self> self_;
};

}  // namespace glinfer

#endif  // GLINFER_RUNTIME_MODEL_H_
