// The command line: flags, help and exit codes.

#include <malloc.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <map>
#include <new>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "cli/commands.h"
#include "cli/decoders/kinds.h"
#include "cli/formats/audio.h"
#include "cli/open_model.h"
#include "cli/report.h"
#include "common/version.h"

namespace glinfer::cli {
namespace {

enum ExitCode { kSuccess, kFailure, kUsage, kNoGpu, kUnsupported, kDeparts };

constexpr char kFooter[] = R"(Examples:
  glinfer run model.tflite photo.jpg --out=results
  glinfer bench model.tflite --precision=fp16
  glinfer run --help

Exit codes:
  0 success        2 bad command line    4 unsupported model
  1 other failure  3 no usable GPU       5 a check found a departure)";

ExitCode Exit(const absl::Status& status) {
  if (status.ok()) return kSuccess;
  Note(status.message());
  if (absl::IsUnavailable(status)) return kNoGpu;
  if (IsRefusal(status)) return kUnsupported;
  return absl::IsAborted(status) ? kDeparts : kFailure;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", absl::StrCat("glinfer ", kVersion));
    app_.require_subcommand(0, 1);
    app_.get_formatter()->column_width(32);
    AddRun();
    AddBench();
    AddTune();
    AddInspect();
    AddVerify();
    Add("devices", Devices, "List the GPUs", "  glinfer devices --json");
    AddOptions(
        Add("report", ReportDevice, "Check and time this GPU, for a bug report",
            "  glinfer report > report.json"),
        {"device", "limits", "quirks"});
    app_.footer(kFooter);
  }

  ExitCode Execute(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return Exit(FlushOutput());
    } catch (const CLI::ParseError& error) {
      Note(absl::StrCat(error.what(), " (see --help)"));
      return kUsage;
    }
    if (command_ == nullptr) {
      std::cerr << app_.help();
      return kUsage;
    }
    const absl::StatusOr<Options> options = ParseOptions(option_words_);
    if (!options.ok()) {
      Note(options.status().message());
      return kUsage;
    }
    a_.options = *options;
    return Exit(command_(a_));
  }

 private:
  using Command = absl::Status (*)(const Arguments&);

  CLI::App& Add(const char* name, Command command, const char* summary,
                const char* examples) {
    CLI::App& app = *app_.add_subcommand(name, summary);
    app.footer(absl::StrCat("Examples:\n", examples));
    app.callback([this, command] { command_ = command; });
    app.add_flag("--json", a_.json, "Print JSON, one object a line");
    return app;
  }

  void AddModel(CLI::App& app) {
    app.add_option("MODEL", a_.model, "A .tflite file")
        ->type_name("")
        ->required();
    app.option_defaults()->group("Model and device");
    app.add_option("--signature", a_.signature, "By default the first")
        ->type_name("KEY");
    app.add_option("--shape", a_.shapes, "Resize an input, as in 1,512,512,3")
        ->option_text("[NAME=]SIZES")
        ->allow_extra_args(false);
    AddOptions(app);
    app.option_defaults()->group("Options");
  }

  // The library's options, or of those only some.
  void AddOptions(CLI::App& app, const std::set<std::string>& only = {}) {
    for (const OptionInfo& info : ListOptions()) {
      const std::string key = info.key;
      if (!only.empty() && only.count(key) == 0) continue;
      // A command has no context to share, and tuning is a command.
      if (info.scope != OptionInfo::kAll || key == "context" || key == "tune" ||
          key == "guard") {
        continue;
      }
      app.add_option_function<std::string>(
             "--" + absl::StrReplaceAll(key, {{"_", "-"}}),
             [this, key](const std::string& value) {
               option_words_.push_back(absl::StrCat(key, "=", value));
             },
             info.help)
          ->type_name(info.values);
    }
  }

  void AddInputs(CLI::App& app, const char* help) {
    app.add_option("INPUT", a_.inputs, help)->type_name("");
    app.option_defaults()->group("Photos and sound");
    const std::map<std::string, Fit> fits = {{"stretch", Fit::kStretch},
                                             {"letterbox", Fit::kLetterbox},
                                             {"crop", Fit::kCrop}};
    app.add_option_function<std::string>(
           "--fit",
           [this, fits](const std::string& name) { a_.fit = fits.at(name); },
           "Where photo and model differ in aspect; by default stretch")
        ->type_name("stretch|letterbox|crop")
        ->check(CLI::IsMember(fits).description(""));
    const auto numbers = [&](const char* flag, std::vector<float>& list,
                             const char* form, const char* text) {
      return app.add_option(flag, list, text)
          ->option_text(form)
          ->delimiter(',')
          ->allow_extra_args(false);
    };
    CLI::Option* range = AddRange(app, "--range", a_.range,
                                  "What the model takes for black and white");
    numbers("--mean", a_.mean, "M[,M,M]",
            "Subtracted from pixels, which run from 0 to 255")
        ->excludes(range);
    numbers("--std", a_.std, "S[,S,S]", "Then divides them")->excludes(range);
    app.add_option("--sample-rate", a_.sample_rate,
                   "What the model takes; a sound is resampled to it")
        ->type_name("HZ")
        ->check(Between(kLeastSampleRate, kMaxSampleRate));
    app.option_defaults()->group("Options");
  }

  static CLI::Option* AddRange(CLI::App& app, const char* flag,
                               std::optional<Normalization>& range,
                               const char* help) {
    const auto set = [flag, &range](const std::vector<float>& ends) {
      if (ends.size() != 2 || !std::isnormal(ends[1] - ends[0])) {
        throw CLI::ValidationError(flag,
                                   "takes two different numbers, as in -1,1");
      }
      range = Normalization::FromRange(ends[0], ends[1]);
    };
    return app.add_option_function<std::vector<float>>(flag, set, help)
        ->option_text("LO,HI")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  template <typename T>
  static CLI::Validator Between(T low, T high) {
    return CLI::Range(low, high).description("");
  }

  void AddRun() {
    CLI::App& app = Add(
        "run", Run, "Run a model on photos, sound or arrays",
        R"(  glinfer run classifier.tflite photo.jpg --labels=labels.txt --range=-1,1
  glinfer run detector.tflite photos/ --fit=letterbox --out=results
  glinfer run model.tflite tokens=tokens.npy mask=mask.npy --out=results --json)");
    AddModel(app);
    AddInputs(app,
              "[NAME=]FILE for each input: JPEG, PNG, WebP, BMP, WAV or .npy;\n"
              "a .npz for several; - for stdin; or, for one input,\n"
              "several photos or a folder");
    app.add_option("-o,--out", a_.out, "Write .npy files and pictures here")
        ->type_name("DIR");
    app.add_option(
           "--kind", a_.kind,
           "What the outputs mean; by default told from metadata or shapes")
        ->type_name(absl::StrJoin(KindNames(), "|"))
        ->check(CLI::IsMember(KindNames()).description(""));
    AddRange(app, "--out-range", a_.out_range,
             "What an image or depth output has for black and white");
    app.add_option("--labels", a_.labels,
                   "Class names: one a line, CSV, or YOLO's YAML")
        ->type_name("FILE");
    app.add_option("--top", a_.top, "How many classes to show; by default 5")
        ->type_name("N")
        ->check(Between(1, 1000000));
    app.add_option("--threshold", a_.threshold,
                   "The least score of a detection; by default 0.5")
        ->type_name("SCORE");
  }

  void AddCarry(CLI::App& app) {
    app.add_flag("--carry", a_.carry,
                 "Keep each output on the GPU for the input of the same name");
  }

  void AddBench() {
    CLI::App& app = Add("bench", Bench, "Time a model and each of its kernels",
                        R"(  glinfer bench model.tflite
  glinfer bench model.tflite --precision=fp16 --runs=200 --trace=trace.json)");
    AddModel(app);
    AddCarry(app);
    app.add_option("--runs", a_.runs, "By default as many as take a second")
        ->type_name("N")
        ->check(Between(1, 1000000));
    app.add_option("--trace", a_.trace, "Write the kernels' times for Perfetto")
        ->type_name("FILE");
  }

  void AddTune() {
    CLI::App& app =
        Add("tune", Tune, "Find and cache the fastest kernels for this GPU",
            R"(  glinfer tune model.tflite
  glinfer tune model.tflite --precision=fp16 --seconds=120)");
    AddModel(app);
    AddCarry(app);
    app.add_option("--seconds", a_.seconds, "The time to spend; by default 30")
        ->type_name("S")
        ->check(Between(0.01, 86400.0));
  }

  void AddInspect() {
    CLI::App& app = Add("inspect", Inspect,
                        "Show a model's tensors, ops, kernels and memory",
                        R"(  glinfer inspect model.tflite
  glinfer inspect model.tflite --glsl=shaders --dot=model.dot)");
    AddModel(app);
    app.add_flag("--nodes", a_.all_ops, "List every node");
    app.add_option("--glsl", a_.glsl, "Write each kernel's shader here")
        ->type_name("DIR");
    app.add_option("--dot", a_.dot, "Write the graph for Graphviz")
        ->type_name("FILE");
  }

  void AddVerify() {
    CLI::App& app =
        Add("verify", Verify, "Check this GPU's results against the host's",
            R"(  glinfer verify model.tflite
  glinfer verify model.tflite photo.jpg --precision=fp16)");
    AddModel(app);
    AddInputs(app, "[NAME=]FILE for each input; by default random values");
    app.add_option("--tolerance", a_.tolerance,
                   "Relative L2; by default 0.001, 0.02 in fp16, and 0.05 for "
                   "a quantized model")
        ->type_name("X")
        ->check(Between(0.0, 1000.0));
  }

  CLI::App app_{"Runs TensorFlow Lite models on OpenGL ES 3.1.", "glinfer"};
  Arguments a_;
  std::vector<std::string> option_words_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace glinfer::cli

int main(int argc, char** argv) {
#ifdef M_TRIM_THRESHOLD
  // Each photo of a folder would otherwise take fresh pages from the kernel.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_TOP_PAD, 16 << 20);
#endif
  try {
    return glinfer::cli::CommandLine().Execute(argc, argv);
  } catch (const std::bad_alloc&) {
    glinfer::cli::Note("out of memory");
    return glinfer::cli::kFailure;
  }
}
