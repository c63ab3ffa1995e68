#include "shaders/step.h"

#include <algorithm>
#include <optional>

#include "absl/strings/strip.h"
#include "shaders/skeletons.h"
#include "shaders/sums.h"

namespace glinfer::shaders {
namespace {

constexpr char kBarrier[] = "sync();";

// The step's box is cut into items, each a block of texels that one thread
// holds in registers. Channels run fastest across threads, then the other axes,
// then the shares of a split reduction.
class StepWriter : StepSite {
 public:
  StepWriter(const StepSite& site, Code& code, Values& values)
      : StepSite(site),
        code_(code),
        values_(values),
        node_(program.graph[step.node]),
        stage_(step.stage < 0 ? nullptr : &program.stages[step.stage]),
        block_(step.threading.block),
        items_(step.Texels()),
        lane_(values.BeginStep(
            step.sorting >= 0 ? 4 : std::min(4, Channels(node_.shape)))) {
    for (size_t i = 0; i < items_.size(); ++i) {
      const Interval& axis = step.box[i];
      items_[i] = CeilDiv(items_[i], block_[i]);
      origin_.push_back(axis.tile_axis < 0
                            ? axis.start
                            : tile[axis.tile_axis] * axis.step + axis.start);
    }
    if (stage_ == nullptr || stage_->reduce < 0) return;
    reduce_ = &program.graph[stage_->reduce];
    sums_.emplace(site, code, values, /*are_vectors=*/!lane_.is_constant(),
                  /*in_item_loop=*/Elements(items_) > kernel.threads);
  }

  void Write() {
    if (step.sorting >= 0) WriteSort();
    if (step.partials >= 0) {
      WriteSplit();
    } else {
      ForEach(Elements(items_), [&](const Index& item) { WriteItem(item); });
    }
    if (&step != &kernel.steps.back()) code_.Line(kBarrier);
    if (step.shared < 0) return;
    values_.AddShared(step, origin_,
                      Array::Shared(node_.type, kernel.shared_texels));
  }

 private:
  // Runs `body` once for each number below `count`, spread over the threads.
  void ForEach(int64_t count, absl::FunctionRef<void(const Index&)> body) {
    const bool loops = count > kernel.threads;
    code_.Block(
        loops ? absl::StrCat("for (int item = thread; item < ", count,
                             "; item += ", kernel.threads, ")")
              : absl::StrCat("if (thread < ", count, ")"),
        [&] { body(code_.Variable(loops ? "item" : "thread", 0, count - 1)); });
  }

  Coords Digits(const Index& number, const Shape& shape) {
    Coords digits = Unflatten(number, shape);
    for (Index& digit : digits) digit = code_.Name(digit);
    return digits;
  }

  // The place in the box of one texel of an item's block. A block is dense
  // where that lets its texels share loads, and interleaved with its
  // neighbours elsewhere, so that their accesses are adjacent.
  Coords Local(const Coords& item, const Coords& member) const {
    Coords local;
    for (size_t i = 0; i < item.size(); ++i) {
      const bool dense =
          stage_ != nullptr && (stage_->sliding_axes >> i & 1) != 0;
      local.push_back(dense ? item[i] * block_[i] + member[i]
                            : member[i] * items_[i] + item[i]);
    }
    if (!local.empty()) local.back() = local.back() * 4 + lane_;
    return local;
  }

  Coords Global(Coords local) const {
    for (size_t i = 0; i < local.size(); ++i) local[i] = local[i] + origin_[i];
    return local;
  }

  void WriteItem(const Index& number) {
    const Coords item = Digits(number, items_);
    if (reduce_ != nullptr) {
      sums_->Declare();
      Accumulate(item, Coords(step.threading.split.size()));
    }
    // Stores wait for all the values, so that no branch comes between loads.
    std::vector<std::pair<Coords, Expr>> results;
    for (int64_t i = 0; i < Elements(block_); ++i) {
      const Coords local = Local(item, Unflatten(i, block_));
      results.emplace_back(local, Finish(local, sums_ ? (*sums_)[i] : Expr()));
    }
    for (const auto& [local, x] : results) StoreResult(local, x);
  }

  void WriteSplit() {
    const int64_t items = Elements(items_);
    const int64_t results = items * Elements(block_);
    int64_t shares = Elements(step.threading.split);
    const Index worker = code_.Variable("thread", 0, items * shares - 1);
    const Array shared = Array::Shared(reduce_->type, kernel.shared_texels);
    const auto partial = [&](const Index& share, const Index& result) {
      return (share * results + result + step.partials) * 4 + lane_;
    };
    std::map<std::string, std::string> slots = {
        // Mesa's V3D compiler may never finish if it sees the same test twice.
        {"HIDDEN_WORKERS", Hidden(items * shares, device.hides_trip_counts)},
        {"WORKERS", absl::StrCat(items * shares)},
        {"WAIT_FOR_READERS", step.partials_overlap ? kBarrier : ""},
        {"FOLDS", ""}};
    slots["SUMS"] = code_.Capture([&] { sums_->Declare(); });
    slots["REDUCE"] = code_.Capture([&] {
      const Coords item = Digits(worker % items, items_);
      Accumulate(item, Digits(worker / items, step.threading.split));
    });
    slots["STORE_SUMS"] = code_.Capture([&] {
      for (int64_t i = 0; i < Elements(block_); ++i) {
        const Index result = worker % items + items * i;
        Store(code_, shared, partial(worker / items, result), lane_,
              (*sums_)[i]);
      }
    });
    while (shares > kFoldRadix) {
      const int64_t kept = CeilDiv<int64_t>(shares, kFoldRadix);
      slots["FOLDS"] += Fold(shares * results, kept * results);
      shares = kept;
    }
    slots["FINISH"] = code_.Capture([&] {
      ForEach(results, [&](const Index& result) {
        Expr sum = Load(code_, shared, partial(0, result), lane_);
        for (int64_t share = 1; share < shares; ++share) {
          const Expr part = Load(code_, shared, partial(share, result), lane_);
          sum = code_.Let(reduce_->type, sums_->Combine(sum, part));
        }
        const Coords item = Digits(result % items, items_);
        const Coords local = Local(item, Digits(result / items, block_));
        StoreResult(local, Finish(local, sum));
      });
    });
    code_.Line(absl::StripSuffix(Expand(kSplitStepSkeleton, slots), "\n"));
  }

  // Where the key (0) or the tag (1) of element `local` of the box is sorted.
  Index SortedPosition(int part, const Coords& local) const {
    Shape shape = step.SortedTexels();
    const int64_t start = step.sorting + part * Elements(shape);
    shape.back() *= 4;
    return Flatten(local, shape) + 4 * start;
  }

  // Leaves the box's tags in order, for Finish. Padding sorts after all else.
  void WriteSort() {
    const Shape texels = step.SortedTexels();
    const int64_t count = Elements(texels);
    ForEach(count, [&](const Index& number) {
      Coords local = Digits(number, texels);
      local.back() = local.back() * 4 + lane_;
      for (const int part : {0, 1}) {
        Store(code_, Array::Shared(node_.type, kernel.shared_texels),
              SortedPosition(part, local), lane_,
              values_.PaddedAt(node_.operands[part], Global(local), INT32_MAX));
      }
    });
    code_.Line(kBarrier);
    code_.Define(Expand(kSortPairsSkeleton, {}));
    code_.Line(absl::StripSuffix(
        Expand(kSortStepSkeleton,
               {{"KEYS", absl::StrCat(step.sorting)},
                {"TAGS", absl::StrCat(step.sorting + count)},
                {"ROW", absl::StrCat(texels.back())},
                {"FIRST_RUN",
                 absl::StrCat(node_.is_bitonic ? texels.back() / 2 : 1)},
                {"PAIRS", absl::StrCat(count / 2)},
                {"THREADS", absl::StrCat(kernel.threads)}}),
        "\n"));
  }

  std::string Fold(int64_t count, int64_t kept) {
    const bool is_int = reduce_->type == DType::kInt32;
    return Expand(
        kFoldSkeleton,
        {{"COUNT", absl::StrCat(count)},
         {"KEPT", absl::StrCat(kept)},
         {"BASE", absl::StrCat(step.partials)},
         {"THREADS", absl::StrCat(kernel.threads)},
         {"TYPE", RegisterType(reduce_->type, true)},
         {"DECODE", is_int ? "ivec4" : "uintBitsToFloat"},
         {"ENCODE", is_int ? "uvec4" : "floatBitsToUint"},
         {"FOLD", sums_->Combine({"sum", true}, {"part", true}).text}});
  }

  void Accumulate(const Coords& item, const Coords& share) {
    std::vector<Coords> places;
    for (int64_t i = 0; i < Elements(block_); ++i) {
      places.push_back(Substitute(stage_->reduce_at,
                                  Global(Local(item, Unflatten(i, block_)))));
    }
    sums_->Accumulate(places, share);
  }

  Expr Finish(const Coords& local, const Expr& sum) {
    if (stage_ == nullptr) return values_.At(step.node, Global(local));
    if (step.sorting >= 0) {
      return Load(code_, Array::Shared(node_.type, kernel.shared_texels),
                  SortedPosition(1, local), lane_);
    }
    values_.SetSum(stage_->reduce, sum);
    const Expr x = values_.Compute(step.node, Global(local));
    std::vector<Expr> guarded = values_.TakeGuarded();
    if (TakesHalfProducts(*stage_, step.threading)) guarded.push_back(sum);
    if (stage_->guards_result && target != nullptr) guarded.push_back(x);
    for (const Expr& value : guarded) Guard(local, value);
    return x;
  }

  // Raises the thread's peak to the size of `x`, where that is a real element.
  void Guard(const Coords& local, const Expr& x) {
    code_.Define(
        "layout(binding = 0) uniform atomic_uint guard;\n"
        "uint peak = 0u;\n"
        "void watch(vec4 x, bool inside, int lanes) {\n"
        "  uvec4 size = floatBitsToUint(x) & 0x7fffffffu;\n"
        "  size = mix(uvec4(0), size, lessThan(ivec4(0, 1, 2, 3), "
        "ivec4(lanes)));\n"
        "  uint most = max(max(size.x, size.y), max(size.z, size.w));\n"
        "  peak = inside ? max(peak, most) : peak;\n}");
    const Coords at = Global(local);
    const std::string test = Both(Inside(local, step.Extents(), at.size()),
                                  Inside(at, node_.shape, at.size()));
    const int channels = Channels(node_.shape);
    const Index lanes =
        channels % 4 == 0 || at.empty() ? 4 : channels - at.back() / 4 * 4;
    code_.Line("watch(vec4(", x.text, "), ", test.empty() ? "true" : test, ", ",
               code_.Int(lanes), ");");
  }

  // A test that the texel at `at` is in [0, shape) on the first `axes` axes.
  std::string Inside(const Coords& at, const Shape& shape, size_t axes) {
    std::string test;
    for (size_t i = 0; i < axes; ++i) {
      test = Both(test, i + 1 < at.size()
                            ? code_.Inside(at[i], shape[i])
                            : code_.Inside(at[i] / 4, CeilDiv(shape[i], 4)));
    }
    return test;
  }

  // A test that no other work group writes this texel, where tiles overlap.
  std::string Owns(const Coords& local) {
    std::string test;
    Coords unused = tile;
    for (size_t i = 0; i < local.size(); ++i) {
      const Interval& axis = step.box[i];
      if (axis.tile_axis < 0) continue;
      unused[axis.tile_axis] = 0;
      if (axis.step * kernel.tiles[axis.tile_axis] >= node_.shape[i] &&
          axis.step - axis.start <= axis.extent && i + 1 < local.size()) {
        test = Both(test, code_.Inside(local[i] + axis.start, axis.step));
      }
    }
    for (const Index& index : unused) test = Both(test, code_.Inside(index, 1));
    return test;
  }

  void StoreResult(const Coords& local, const Expr& x) {
    const Coords at = Global(local);
    const std::string in_box = Inside(local, step.Extents(), at.size());
    if (step.shared >= 0) {
      // Readers in this kernel and in later ones must see the same bits.
      const bool rounds = target != nullptr && target->element != node_.type;
      Expr kept = rounds ? RoundToHalf(code_, x) : x;
      const std::string test =
          step.halo ? Inside(at, node_.shape, at.size() - 1) : "";
      if (step.halo && !test.empty()) {
        kept = {absl::StrCat(
                    "(", test, " ? ", Vector(kept, node_.type), " : ",
                    Vector({Literal(*step.halo, node_.type)}, node_.type), ")"),
                true};
      }
      code_.When(in_box, [&] {
        Store(code_, Array::Shared(node_.type, kernel.shared_texels),
              SharedPosition(step, local), lane_, kept);
      });
    }
    if (target == nullptr) return;
    const std::string in_value = Inside(at, node_.shape, at.size());
    code_.When(Both(Both(in_box, in_value), Owns(local)), [&] {
      const Index position =
          program.tensors[stage_->tensor].position.Substitute(
              stage_->destination);
      Store(code_, *target, position.Substitute(at), lane_, x,
            at.empty() ? 0 : at.back(), Channels(node_.shape));
    });
  }

  Code& code_;
  Values& values_;
  const Node& node_;
  const Stage* stage_;
  const Node* reduce_ = nullptr;
  const Shape& block_;
  Shape items_;  // How many there are along each axis.
  Coords origin_;
  const Index lane_;
  std::optional<Sums> sums_;  // If there is a `reduce_`.
};

}  // namespace

void EmitStep(const StepSite& site, Code& code, Values& values) {
  StepWriter(site, code, values).Write();
}

}  // namespace glinfer::shaders
