#include "runtime/options.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace glinfer {
namespace {

using Text = absl::string_view;

// A value, and its place among the row's choices; -1 if it is none of them.
struct Given {
  Text text;
  int choice;

  template <typename T>
  bool Picks(T& target, std::initializer_list<T> meanings) const {
    if (choice >= 0) target = meanings.begin()[choice];
    return choice >= 0;
  }
  bool Sets(bool& target) const { return absl::SimpleAtob(text, &target); }
  bool Sets(std::string& target) const {
    target = std::string(text);
    return true;
  }
};

struct Row {
  OptionInfo info;
  bool (*read)(const Given& value, Options& options);  // False if it is bad.
};

constexpr Precision kFp32 = Precision::kFp32;
constexpr Precision kFp16 = Precision::kFp16;
constexpr double kMaxTuneSeconds = 24 * 3600;

bool OnlyChecks(const Given& value, Options&) { return value.choice >= 0; }

bool ReadCacheDir(const Given& value, Options& options) {
  const bool off = absl::EqualsIgnoreCase(value.text, "off") ||
                   absl::EqualsIgnoreCase(value.text, "none");
  options.device.cache_dir = off ? "" : std::string(value.text);
  return true;
}

// Rows are applied from the last to the first, so ours override Google's.
constexpr Row kRows[] = {
    {{"precision", "fp32|fp16", OptionInfo::kAll,
      "Of weights, activations and products; sums stay in fp32"},
     [](const Given& value, Options& options) {
       return value.Picks(options.compile.precision, {kFp32, kFp16});
     }},
    {{"storage", "auto|buffer|texture", OptionInfo::kAll,
      "Where activations are kept"},
     [](const Given& value, Options& options) {
       return value.Picks(options.compile.activations,
                          {{}, {Memory::kBuffer}, {Memory::kTexture}});
     }},
    {{"tune", "SECONDS", OptionInfo::kAll,
      "Times schedules on the device for this long, once; the cache keeps "
      "them"},
     [](const Given& value, Options& options) {
       double& seconds = options.compile.tune_seconds;
       return absl::SimpleAtod(value.text, &seconds) && seconds >= 0 &&
              seconds <= kMaxTuneSeconds;
     }},
    {{"device", "INDEX or NAME", OptionInfo::kAll,
      "The GPU, by its index or a part of its name in `glinfer devices`"},
     [](const Given& value, Options& options) {
       return value.Sets(options.device.device);
     }},
    {{"cache_dir", "FOLDER or off", OptionInfo::kAll,
      "Where compiled programs and tuned schedules are kept"},
     ReadCacheDir},
    {{"limits", "device|es31", OptionInfo::kAll,
      "es31 uses only what OpenGL ES 3.1 guarantees"},
     [](const Given& value, Options& options) {
       return value.Picks(options.device.limits,
                          {gl::Limits::kDevice, gl::Limits::kEs31});
     }},
    {{"quirks", "NAME,-NAME", OptionInfo::kAll,
      "Forces driver workarounds on, or with a minus off"},
     [](const Given& value, Options& options) {
       return value.Sets(options.device.quirks);
     }},
    {{"context", "own|current|shared", OptionInfo::kAll,
      "A new EGL context, the caller's, or a new one that shares its objects"},
     [](const Given& value, Options& options) {
       using Mode = gl::ContextMode;
       return value.Picks(options.device.context,
                          {Mode::kOwn, Mode::kCurrent, Mode::kShared});
     }},
    {{"guard", "wait|defer", OptionInfo::kAll,
      "With defer, Start never waits to see whether a run must be repeated"},
     [](const Given& value, Options& options) {
       return value.Picks(options.defer_guard, {false, true});
     }},
    {{"time_limit", "SECONDS", OptionInfo::kAll,
      "Fails a run whose loops go on for longer; 0 is no limit"},
     [](const Given& value, Options& options) {
       return absl::SimpleAtod(value.text, &options.time_limit) &&
              options.time_limit >= 0;
     }},
    {{"member", "NAME", OptionInfo::kAll,
      "The model to open, where a .litertlm or .task bundle holds several"},
     [](const Given& value, Options& options) {
       return value.Sets(options.member);
     }},

    {{"strict", "0|1", OptionInfo::kDelegate,
      "Makes it an error for any node to stay on the CPU"},
     [](const Given& value, Options& options) {
       return value.Sets(options.delegate.strict);
     }},
    {{"quiet", "0|1", OptionInfo::kDelegate, "Writes nothing to stderr"},
     [](const Given& value, Options& options) {
       return value.Sets(options.delegate.quiet);
     }},
    {{"small_partitions", "0|1", OptionInfo::kDelegate,
      "Also takes partitions too small to repay their transfers"},
     [](const Given& value, Options& options) {
       return value.Sets(options.delegate.small_partitions);
     }},
    {{"wait", "0|1", OptionInfo::kDelegate,
      "With 0, Invoke does not wait for outputs that are bound to GL objects"},
     [](const Given& value, Options& options) {
       return value.Sets(options.delegate.wait);
     }},

    {{"is_precision_loss_allowed", "-1|0|1|false|true", OptionInfo::kGoogle,
      "1 is fp16, 0 is fp32, and -1 leaves it to inference_priority1"},
     [](const Given& value, Options& options) {
       Precision& precision = options.compile.precision;
       return value.Picks(precision, {precision, kFp32, kFp16, kFp32, kFp16});
     }},
    {{"inference_priority1", "0|1|2|3", OptionInfo::kGoogle,
      "2 (least latency) and 3 (least memory) are fp16"},
     [](const Given& value, Options& options) {
       return value.Picks(options.compile.precision,
                          {kFp32, kFp32, kFp16, kFp16});
     }},
    {{"inference_priority2", "0|1|2|3", OptionInfo::kGoogle, "No effect"},
     OnlyChecks},
    {{"inference_priority3", "0|1|2|3", OptionInfo::kGoogle, "No effect"},
     OnlyChecks},
    {{"inference_preference", "0|1|2", OptionInfo::kGoogle, "No effect"},
     OnlyChecks},
    {{"experimental_flags", "0 to 15", OptionInfo::kGoogle, "No effect"},
     [](const Given& value, Options&) {
       uint32_t flags = 0;
       return absl::SimpleAtoi(value.text, &flags) && flags < 16;
     }},
    {{"max_delegated_partitions", "COUNT", OptionInfo::kGoogle,
      "Keeps only so many partitions, those with most work; 0 keeps all"},
     [](const Given& value, Options& options) {
       int& count = options.delegate.max_partitions;
       const bool valid = absl::SimpleAtoi(value.text, &count);
       count = std::max(count, 0);
       return valid;
     }},
    {{"serialization_dir", "FOLDER", OptionInfo::kGoogle, "As cache_dir"},
     ReadCacheDir},
    {{"model_token", "TEXT", OptionInfo::kGoogle,
      "No effect: the cache is keyed by content"},
     [](const Given&, Options&) { return true; }},
};

int FindChoice(Text choices, Text text) {
  int index = 0;
  for (const Text choice : absl::StrSplit(choices, '|')) {
    if (absl::EqualsIgnoreCase(choice, text)) return index;
    ++index;
  }
  return -1;
}

std::string Quoted(Text text) {
  return absl::StrCat("\"", absl::CHexEscape(text), "\"");
}

}  // namespace

absl::StatusOr<Options> ParseOptions(absl::Span<const std::string> words) {
  std::vector<Text> values[std::size(kRows)];
  for (const Text word : words) {
    const size_t equals = word.find('=');
    const Text key = word.substr(0, equals);
    const Row* row = absl::c_find_if(
        kRows, [&](const Row& other) { return key == other.info.key; });
    if (row == std::end(kRows)) {
      const auto name = [](std::string* out, const Row& other) {
        out->append(other.info.key);
      };
      return absl::InvalidArgumentError(
          absl::StrCat("unknown option ", Quoted(key), "; the options are ",
                       absl::StrJoin(kRows, ", ", name)));
    }
    if (equals == Text::npos) {
      return absl::InvalidArgumentError(absl::StrCat(
          "option ", key, " needs a value: ", key, "=", row->info.values));
    }
    values[row - kRows].push_back(word.substr(equals + 1));
  }
  Options options;
  for (size_t i = std::size(kRows); i-- > 0;) {
    const auto& [info, read] = kRows[i];
    for (const Text text : values[i]) {
      if (!read({text, FindChoice(info.values, text)}, options)) {
        return absl::InvalidArgumentError(absl::StrCat("option ", info.key,
                                                       " takes ", info.values,
                                                       ", not ", Quoted(text)));
      }
    }
  }
  return options;
}

std::vector<OptionInfo> ListOptions() {
  std::vector<OptionInfo> infos;
  for (const Row& row : kRows) infos.push_back(row.info);
  return infos;
}

}  // namespace glinfer
