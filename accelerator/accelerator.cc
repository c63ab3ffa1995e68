// The accelerator that LiteRT loads for CompiledModel: the delegate, with
// LiteRT's ways of giving options and buffers.

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "accelerator/buffer.h"
#include "accelerator/litert_abi.h"
#include "accelerator/model_buffers.h"
#include "common/status_macros.h"
#include "common/version.h"
#include "delegate/c_support.h"
#include "delegate/delegate.h"
#include "delegate/guard.h"
#include "delegate/system_log.h"

namespace glinfer::litert {
namespace {

using Words = std::vector<std::string>;

// LiteRT passes on only a number, so the cause goes to the log.
Result Guarded(absl::FunctionRef<absl::Status()> work) {
  return Guard(work, WriteToSystemLog) ? kOk : kFailure;
}

// What the models of a process share.
class Shared {
 public:
  static Shared& Get() {
    static Shared& shared = *new Shared;
    return shared;
  }

  void SetOptions(const std::string& folder, Words words) {
    const std::lock_guard lock(mutex_);
    options_[folder] = std::move(words);
  }

  Words OptionsFor(const std::string& folder) {
    const std::lock_guard lock(mutex_);
    const auto found = options_.find(folder);
    return found == options_.end() ? Words() : found->second;
  }

  // Models with the same environment and options share a device, so that a
  // buffer passes from one to another on the GPU. Null if there is no GPU.
  std::shared_ptr<Device> OpenDevice(void* environment, const Words& words,
                                     const DeviceOptions& options) {
    const std::lock_guard lock(mutex_);
    for (auto it = devices_.begin(); it != devices_.end();) {
      it = it->second.expired() ? devices_.erase(it) : std::next(it);
    }
    std::weak_ptr<Device>& known = devices_[{environment, words}];
    std::shared_ptr<Device> device = known.lock();
    if (!device) known = device = Device::Create(options).value_or(nullptr);
    return device;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Words> options_;
  std::map<std::pair<void*, Words>, std::weak_ptr<Device>> devices_;
};

// ---- Options.

std::string ReadSetting(const Runtime& runtime, void* environment,
                        Setting setting) {
  void* settings = nullptr;
  SettingValue value = {};
  const bool found = runtime.list_settings(environment, &settings) == kOk &&
                     runtime.find_setting(settings, setting, &value) == kOk &&
                     value.kind == SettingValue::kText && value.text != nullptr;
  return found ? value.text : "";
}

// The lines of the text that a model's options hold under `name`.
Words ReadPayload(const Runtime& runtime, void* options, const char* name) {
  void* payloads = nullptr;
  void* text = nullptr;
  if (runtime.list_payloads(options, &payloads) != kOk || payloads == nullptr ||
      runtime.find_payload(payloads, name, &text) != kOk || text == nullptr) {
    return {};
  }
  return absl::StrSplit(static_cast<const char*>(text), absl::ByAnyChar("\r\n"),
                        absl::SkipWhitespace());
}

// Later words override earlier ones: LiteRT's options, then ours for the
// environment, then ours for the model.
Words GatherOptions(const Runtime& runtime, void* environment, void* options) {
  Words words;
  const std::string cache =
      ReadSetting(runtime, environment, kCompilerCacheFolder);
  if (!cache.empty()) words.push_back("cache_dir=" + cache);
  for (absl::string_view line : ReadPayload(runtime, options, "gpu_options")) {
    if (line == "precision = 1" || line == "precision = 3") {
      words.emplace_back("precision=fp16");
    } else if (absl::ConsumePrefix(&line, "serialization_dir = \"") &&
               absl::ConsumeSuffix(&line, "\"")) {
      words.push_back(absl::StrCat("cache_dir=", line));
    }
  }
  const std::string folder = ReadSetting(runtime, environment, kRuntimeFolder);
  for (const Words& more : {Shared::Get().OptionsFor(folder),
                            ReadPayload(runtime, options, "glinfer")}) {
    words.insert(words.end(), more.begin(), more.end());
  }
  return words;
}

// ---- What LiteRT calls.

Result GetName(const void*, const char** name) {
  *name = "glinfer";
  return kOk;
}

Result GetVersion(const void*, int* numbers) {
  for (const absl::string_view part : absl::StrSplit(kVersion, '.')) {
    if (!absl::SimpleAtoi(part, numbers++)) return kFailure;
  }
  return kOk;
}

Result GetHardware(const void*, int32_t* hardware) {
  *hardware = kGpuHardware;
  return kOk;
}

Result Compiles(const void*, bool* answer) {
  *answer = true;
  return kOk;
}

Result CreateDelegate(const Runtime* runtime, void* environment, const void*,
                      void* model_options, void** wrapper) {
  const Header& header = runtime->header;
  if (header.major != kMajorVersion || header.bytes < sizeof(Runtime)) {
    WriteToSystemLog(absl::StrCat(
        "this LiteRT has version ", header.major, ".", header.minor,
        " of the accelerator ABI, in ", header.bytes, " bytes, but glinfer ",
        kVersion, " knows only version ", kMajorVersion));
    return kWrongVersion;
  }
  return Guarded([&]() -> absl::Status {
    const Words words = GatherOptions(*runtime, environment, model_options);
    ASSIGN_OR_RETURN(const Options options, ParseOptions(words));
    const std::shared_ptr<Device> device =
        Shared::Get().OpenDevice(environment, words, options.device);
    ASSIGN_OR_RETURN(auto delegate, Delegate::Create(options, device));
    if (device) delegate->SetTensorBuffers(MakeModelBuffers(*runtime, device));
    if (runtime->wrap_delegate(delegate->get(), glinfer_delegate_destroy,
                               wrapper) != kOk) {
      return absl::InternalError("LiteRT rejects the delegate");
    }
    [[maybe_unused]] const Delegate* owned_by_wrapper = delegate.release();
    return absl::OkStatus();
  });
}

struct BufferMemory : Memory {
  explicit BufferMemory(int64_t bytes) : Memory{&buffer, {}}, buffer(bytes) {}

  Buffer buffer;
};

Buffer& BufferOf(Memory* memory) {
  return static_cast<BufferMemory*>(memory)->buffer;
}

// After a resize, `bytes` is still what the model first required.
Result CreateBuffer(void*, void*, const void*, int32_t, size_t bytes,
                    size_t packed_bytes, Memory** memory) {
  return Guarded([&] {
    *memory =
        new BufferMemory(static_cast<int64_t>(std::max(bytes, packed_bytes)));
    return absl::OkStatus();
  });
}

Result DestroyBuffer(Memory* memory) {
  delete static_cast<BufferMemory*>(memory);
  return kOk;
}

Result LockBuffer(Memory* memory, LockMode mode, void** data) {
  return Guarded([&]() -> absl::Status {
    ASSIGN_OR_RETURN(*data, BufferOf(memory).Lock(mode != kRead));
    return absl::OkStatus();
  });
}

Result UnlockBuffer(Memory*) { return kOk; }

Result ClearBuffer(Memory* memory) {
  BufferOf(memory).Clear();
  return kOk;
}

}  // namespace

extern "C" {

int glinfer_accelerator_set_options(const char* runtime_folder,
                                    const char* const* options) {
  return Try({runtime_folder}, [&]() -> absl::Status {
    Words words = OptionWords(options);
    RETURN_IF_ERROR(ParseOptions(words).status());
    Shared::Get().SetOptions(runtime_folder, std::move(words));
    return absl::OkStatus();
  });
}

// NOLINTNEXTLINE(readability-identifier-naming): LiteRT looks for this name.
GLINFER_API extern const Accelerator LiteRtAcceleratorImpl = {
    {sizeof(Accelerator), kMajorVersion, 0, 0},
    GetName,
    GetVersion,
    GetHardware,
    Compiles,
    CreateDelegate,
    {},
    {{sizeof(BufferCalls), kMajorVersion, 0, 0},
     CreateBuffer,
     DestroyBuffer,
     LockBuffer,
     UnlockBuffer,
     ClearBuffer,
     nullptr,
     kNoSetting,
     kNoSetting,
     1,
     {kBufferKind}}};

}  // extern "C"
}  // namespace glinfer::litert
