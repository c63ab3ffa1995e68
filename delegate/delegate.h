// The delegate for C++ programs that link it.
//
//   auto delegate = glinfer::Delegate::Create(options);
//   if (delegate.ok())
//   interpreter->ModifyGraphWithDelegate((*delegate)->get());

#ifndef GLINFER_DELEGATE_DELEGATE_H_
#define GLINFER_DELEGATE_DELEGATE_H_

#include <functional>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "runtime/binding.h"
#include "runtime/options.h"

struct TfLiteDelegate;

namespace glinfer {

class Device;
class TensorBuffers;

// Several interpreters may use it, on any threads. It may be destroyed before
// them, between their calls: they go on working.
class Delegate {
 public:
  // Opens a device unless one is given. Having no GPU is not an error here: the
  // delegate then says so, and leaves every node to the CPU.
  static absl::StatusOr<std::unique_ptr<Delegate>> Create(
      const Options& options = {}, std::shared_ptr<Device> device = nullptr);
  ~Delegate();

  TfLiteDelegate* get();
  static Delegate* From(TfLiteDelegate* delegate);

  // Sends the lines that say what runs on the CPU to `callback`, in place of
  // stderr. Set it before applying the delegate. It is called on the threads
  // that use the interpreters, and never once the delegate is destroyed.
  void SetLog(std::function<void(absl::string_view line)> callback);

  // Over all subgraphs of the interpreters that use the delegate now.
  int node_count() const;
  int partition_count() const;

  // Binds the input or output of this name; the interpreter's own memory for it
  // is then neither read nor written. No CPU node may use the tensor. Call it
  // after AllocateTensors, and not during an Invoke.
  absl::Status Bind(absl::string_view tensor, const Binding& binding);

  // With the option wait=0, waits for the runs so far and reports their errors.
  absl::Status Wait();

  // For the library's own accelerator. Set it before applying the delegate.
  void SetTensorBuffers(std::shared_ptr<TensorBuffers> buffers);

 private:
  class State;
  explicit Delegate(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace glinfer

#endif  // GLINFER_DELEGATE_DELEGATE_H_
