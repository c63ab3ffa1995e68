#include "common/evaluate.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <complex>
#include <map>
#include <utility>

#include "absl/base/casts.h"

namespace glinfer {
namespace {

// Elements are evaluated in batches, so that walking the graph costs little.
constexpr int64_t kBatch = 512;
// A value with several users is kept up to this size, whatever its support.
constexpr int64_t kMaxKeptElements = int64_t{1} << 25;

using Column = std::vector<int64_t>;  // One coordinate of each element.
using Values = std::vector<double>;

struct Batch {
  size_t size = 0;
  std::vector<Column> columns;
};

Column EvaluateIndex(const Index& index, const Batch& batch) {
  Column sum(batch.size, index.constant());
  for (const auto& [factor, atom] : index.terms()) {
    Column inner;
    if (atom->kind != Atom::kVariable) {
      inner = EvaluateIndex(atom->operand, batch);
      for (int64_t& x : inner) {
        x = atom->kind == Atom::kDivide   ? x / atom->value
            : atom->kind == Atom::kModulo ? x % atom->value
                                          : std::clamp(x, atom->lo, atom->hi);
      }
    }
    const Column& term = inner.empty() ? batch.columns[atom->value] : inner;
    for (size_t i = 0; i < batch.size; ++i) sum[i] += factor * term[i];
  }
  return sum;
}

// The row-major positions from `first`, up to one batch of them.
Batch Positions(const Shape& shape, int64_t first, int64_t total) {
  Batch batch;
  batch.size = std::min(kBatch, total - first);
  batch.columns.assign(shape.size(), Column(batch.size));
  Column at(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; first /= shape[axis]) {
    at[axis] = first % shape[axis];
  }
  for (size_t i = 0; i < batch.size; ++i) {
    for (size_t axis = 0; axis < at.size(); ++axis) {
      batch.columns[axis][i] = at[axis];
    }
    for (size_t axis = at.size(); axis-- > 0 && ++at[axis] == shape[axis];) {
      at[axis] = 0;
    }
  }
  return batch;
}

double Call(const FunctionInfo& info, bool on_integers, double a, double b,
            double c) {
  if (!on_integers) return info.on_floats(a, b, c);
  return static_cast<int32_t>(info.on_integers(static_cast<int64_t>(a),
                                               static_cast<int64_t>(b),
                                               static_cast<int64_t>(c)));
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, const std::vector<const void*>& inputs)
      : graph_(graph) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      inputs_[graph.inputs[i]] = inputs[i];
    }
  }

  std::vector<Values> Run(const std::vector<NodeId>& wanted) {
    std::map<NodeId, int> uses;
    std::vector<NodeId> pending = wanted;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      pending.pop_back();
      if (uses[id]++ > 0) continue;
      pending.insert(pending.end(), graph_[id].operands.begin(),
                     graph_[id].operands.end());
    }
    std::map<NodeId, int> depth;
    for (const auto& [id, count] : uses) {
      const Node& node = graph_[id];
      int below = 0;
      for (const NodeId x : node.operands) below = std::max(below, depth[x]);
      const int64_t elements = Elements(node.shape);
      const bool computes = node.op == Op::kMap || node.op == Op::kConcat;
      const bool pays = computes && elements <= node.support;
      const bool repeats = (computes && count > 1) || below > 64;
      if (node.op == Op::kReduce || TakesRows(node.op) || pays ||
          (repeats && elements <= kMaxKeptElements)) {
        kept_[id] = All(id);
      } else {
        depth[id] = below + 1;
      }
    }
    std::vector<Values> results;
    results.reserve(wanted.size());
    for (const NodeId id : wanted) results.push_back(All(id));
    return results;
  }

 private:
  Values All(NodeId id) {
    if (const auto kept = kept_.find(id); kept != kept_.end()) {
      return kept->second;
    }
    const Node& node = graph_[id];
    if (node.op == Op::kReduce)
      return node.function == Function::kSoftmax ? SoftmaxSum(node)
                                                 : Fold(node);
    if (node.op == Op::kSort) return Sort(node);
    if (node.op == Op::kFourier) return Fourier(node);
    const int64_t total = Elements(node.shape);
    Values all;
    all.reserve(total);
    for (int64_t first = 0; first < total; first += kBatch) {
      const Values part = At(id, Positions(node.shape, first, total));
      all.insert(all.end(), part.begin(), part.end());
    }
    return all;
  }

  Values Fold(const Node& node) {
    const Shape& shape = graph_[node.operands[0]].shape;
    const int64_t total = Elements(shape);
    const int64_t depth = total / Elements(node.shape);
    const FunctionInfo& info = Info(node.function);
    const bool on_integers = node.type == DType::kInt32;
    Values all(Elements(node.shape), Identity(node.function, node.type));
    auto result = all.begin();
    int64_t folded = 0;
    for (int64_t first = 0; first < total; first += kBatch) {
      for (double x : At(node.operands[0], Positions(shape, first, total))) {
        *result = Call(info, on_integers, *result, x, 0);
        if (++folded < depth) continue;
        *result = Convert(*result, node.type);
        ++result;
        folded = 0;
      }
    }
    return all;
  }

  Values SoftmaxSum(const Node& node) {
    const Shape& shape = graph_[node.operands[0]].shape;
    Values all(Elements(node.shape));
    int64_t first = 0;
    for (double& result : all) {
      double most = -DBL_MAX;
      double total = 0;
      for (const int64_t end = first + shape.back(); first < end;) {
        const Batch batch = Positions(shape, first, end);
        const Values scores = At(node.operands[0], batch);
        const Values values = At(node.operands[1], batch);
        for (size_t i = 0; i < batch.size; ++i, ++first) {
          const double shrink = std::exp(std::min(most - scores[i], 0.0));
          most = std::max(most, scores[i]);
          const double weight = std::exp(scores[i] - most);
          total = total * shrink + weight;
          result = result * shrink + weight * values[i];
        }
      }
      result = Convert(result / total, node.type);
    }
    return all;
  }

  Values Sort(const Node& node) {
    const Values keys = All(node.operands[0]);
    Values tags = All(node.operands[1]);
    std::vector<std::pair<double, double>> row(node.shape.back());
    for (size_t first = 0; first < keys.size(); first += row.size()) {
      for (size_t i = 0; i < row.size(); ++i)
        row[i] = {keys[first + i], tags[first + i]};
      std::sort(row.begin(), row.end());
      for (size_t i = 0; i < row.size(); ++i) tags[first + i] = row[i].second;
    }
    return tags;
  }

  Values Fourier(const Node& node) {
    const Values x = All(node.operands[0]);
    const int64_t n = node.shape.back() / 2;
    std::vector<std::complex<double>> turns(n);
    for (int t = 0; t < n; ++t)
      turns[t] = std::polar(1.0, -2 * M_PI * t / static_cast<double>(n));
    Values all;
    for (const double* row = x.data(); all.size() < x.size(); row += 2 * n) {
      for (int64_t k = 0; k < n; ++k) {
        std::complex<double> sum;
        for (int64_t t = 0; t < n; ++t)
          sum += std::complex(row[2 * t], row[2 * t + 1]) * turns[k * t % n];
        all.push_back(Convert(sum.real(), node.type));
        all.push_back(Convert(sum.imag(), node.type));
      }
    }
    return all;
  }

  // `batch` lies inside the node.
  Values At(NodeId id, const Batch& batch) {
    const Node& node = graph_[id];
    const auto kept = kept_.find(id);
    if (kept != kept_.end() || node.op == Op::kInput ||
        node.op == Op::kConstant) {
      const std::shared_ptr<const void> constant = node.Contents();
      const void* data = node.op == Op::kInput ? inputs_[id] : constant.get();
      const Column at =
          EvaluateIndex(Flatten(Axes(node.shape), node.shape), batch);
      Values values(batch.size);
      for (size_t i = 0; i < batch.size; ++i) {
        values[i] = kept != kept_.end() ? kept->second[at[i]]
                                        : LoadElement(data, node.type, at[i]);
      }
      return values;
    }
    switch (node.op) {
      case Op::kIota: {
        const Column index = EvaluateIndex(node.coords[0], batch);
        return {index.begin(), index.end()};
      }
      case Op::kMap:
        return MapAt(node, batch);
      case Op::kView:
        return ViewAt(node, batch);
      case Op::kConcat:
        return ConcatAt(node, batch);
      default:
        return Values(batch.size, node.fill.value_or(0));
    }
  }

  Values MapAt(const Node& node, const Batch& batch) {
    std::vector<Values> in;
    in.reserve(node.operands.size());
    for (const NodeId id : node.operands) in.push_back(At(id, batch));
    const FunctionInfo& info = Info(node.function);
    const bool on_integers = graph_[node.operands.back()].type == DType::kInt32;
    const Values& b = in[in.size() / 2];
    const Values& c = in.back();
    for (size_t i = 0; i < batch.size; ++i) {
      double& x = in[0][i];
      if (node.function == Function::kCast) {
        x = Convert(x, node.type);
      } else if (node.function != Function::kBitcast) {
        x = Call(info, on_integers, x, b[i], c[i]);
        if (node.type == DType::kFloat32) x = static_cast<float>(x);
      } else if (on_integers) {
        x = absl::bit_cast<float>(static_cast<int32_t>(x));
      } else {
        x = absl::bit_cast<int32_t>(static_cast<float>(x));
      }
    }
    return std::move(in[0]);
  }

  Values ViewAt(const Node& node, const Batch& batch) {
    Batch extended;
    if (node.operands.size() > 1) extended = batch;
    for (size_t j = 1; j < node.operands.size(); ++j) {
      const Values lookup = At(node.operands[j], batch);
      extended.columns.emplace_back(lookup.begin(), lookup.end());
      for (int64_t& x : extended.columns.back()) {
        x = std::clamp(x, -kMaxLookup, kMaxLookup);
      }
    }
    const Shape& shape = graph_[node.operands[0]].shape;
    Batch source{batch.size, {}};
    std::vector<size_t> outside;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Column& column = source.columns.emplace_back(EvaluateIndex(
          node.coords[axis], extended.size > 0 ? extended : batch));
      if (node.coords[axis].Within(shape[axis])) continue;
      for (size_t i = 0; i < batch.size; ++i) {
        if (column[i] >= 0 && column[i] < shape[axis]) continue;
        column[i] = 0;
        outside.push_back(i);
      }
    }
    Values values = At(node.operands[0], source);
    for (const size_t i : outside) values[i] = node.fill.value_or(0);
    return values;
  }

  Values ConcatAt(const Node& node, const Batch& batch) {
    Values values(batch.size);
    const Column& along = batch.columns[node.axis];
    int64_t start = 0;
    for (const NodeId id : node.operands) {
      const int64_t end = start + graph_[id].shape[node.axis];
      Batch part{0, std::vector<Column>(batch.columns.size())};
      std::vector<size_t> places;
      for (size_t i = 0; i < batch.size; ++i) {
        if (along[i] < start || along[i] >= end) continue;
        places.push_back(i);
        for (size_t axis = 0; axis < part.columns.size(); ++axis) {
          part.columns[axis].push_back(batch.columns[axis][i]);
        }
        part.columns[node.axis].back() -= start;
      }
      part.size = places.size();
      const Values found = places.empty() ? Values() : At(id, part);
      for (size_t i = 0; i < part.size; ++i) values[places[i]] = found[i];
      start = end;
    }
    return values;
  }

  const Graph& graph_;
  std::map<NodeId, const void*> inputs_;
  std::map<NodeId, Values> kept_;
};

}  // namespace

std::vector<std::vector<double>> Evaluate(
    const Graph& graph, const std::vector<const void*>& inputs,
    const std::vector<NodeId>& wanted) {
  return Evaluator(graph, inputs).Run(wanted);
}

std::shared_ptr<const void> Encode(DType type,
                                   const std::vector<double>& values) {
  const auto bytes = std::make_shared<std::vector<char>>(
      HostBytes(type, static_cast<int64_t>(values.size())));
  for (size_t i = 0; i < values.size(); ++i) {
    StoreElement(values[i], type, static_cast<int64_t>(i), bytes->data());
  }
  return {bytes, bytes->data()};
}

}  // namespace glinfer
