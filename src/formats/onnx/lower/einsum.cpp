#include "formats/onnx/lower/lowerings.h"
#include "ops/linear.h"

namespace edgewise::onnx {
namespace {

/// A tensor with a label per axis. The axes under an ellipsis get the digits' characters, counted from the last.
struct Term {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int axis_of(char label) const { return static_cast<int>(labels.find(label)); }
  Extents lengths(std::string_view wanted) const {
    Extents shape;
    for (const char label : wanted) shape.push_back(value.dimension(axis_of(label)));
    return shape;
  }
  /// Transposed to this order of all its labels.
  Value arranged(std::string_view order) const {
    std::vector<int> permutation;
    for (const char label : order) permutation.push_back(axis_of(label));
    return value.transpose(permutation);
  }
};

constexpr std::string_view kEllipsis = "...";

std::string ellipsis_labels(int count) {
  std::string labels;
  while (count-- > 0) labels += static_cast<char>('0' + count);
  return labels;
}

std::string expand_ellipsis(std::string text, int axes) {
  const size_t place = text.find(kEllipsis);
  if (place != std::string::npos) text.erase(place, kEllipsis.size());
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  require(std::ranges::all_of(text, is_letter), "'{}' is no list of axes", text);
  return place != std::string::npos ? text.insert(place, ellipsis_labels(axes)) : text;
}

/// Takes the diagonal wherever a label repeats.
Term without_repeats(Term term) {
  for (int last = term.value.rank() - 1; last > 0; --last) {
    const int first = term.axis_of(term.labels[last]);
    if (first == last) continue;
    const int64_t length = term.value.dimension(first);
    require(term.value.dimension(last) == length, "the axes labelled '{}' differ in length", term.labels[last]);
    Shape merged = term.value.shape();
    merged[first] *= length;
    merged.erase(merged.begin() + last);
    term.value = term.value.move_axis(last, first + 1).reshape(merged).slice(first, 0, length, length + 1);
    term.labels.erase(last, 1);
  }
  return term;
}

/// Sums over the labels that are not in `needed`.
Term keep_only(const Term& term, std::string_view needed) {
  Integers summed;
  std::string kept;
  for (const char label : term.labels) {
    if (needed.find(label) == std::string::npos) {
      summed.push_back(term.axis_of(label));
    } else {
      kept += label;
    }
  }
  return {term.value.reduce(ReduceKind::Sum, summed, false), kept};
}

/// Stretches the axes of length 1 that the other term has longer.
Term stretched_to(const Term& term, const Term& other) {
  Extents shape = term.value.shape();
  for (size_t i = 0; i < shape.size(); ++i) {
    if (other.has(term.labels[i])) shape[i] = broadcast_extents({shape[i]}, other.lengths(term.labels.substr(i, 1)))[0];
  }
  return {term.value.broadcast(shape), term.labels};
}

/// The product of two terms as one batch of matrix products, keeping the labels that are needed later.
Term contract(Term a, Term b, const std::string& needed) {
  a = keep_only(a, needed + b.labels);
  b = stretched_to(keep_only(b, needed + a.labels), a);
  a = stretched_to(a, b);
  std::string batch, rows, depth, columns;
  for (const char label : a.labels)
    (!b.has(label) ? rows : needed.find(label) != std::string::npos ? batch : depth) += label;
  for (const char label : b.labels) columns.append(a.has(label) ? 0 : 1, label);
  const auto as_matrices = [&](const Term& term, const std::string& first, const std::string& second) {
    Extents shape{term.lengths(first).product(), term.lengths(second).product()};
    if (!batch.empty()) shape.insert(shape.begin(), term.lengths(batch).product());
    return term.arranged(batch + first + second).reshape(shape);
  };
  Extents shape = a.lengths(batch + rows);
  for (const Extent length : b.lengths(columns)) shape.push_back(length);
  const Value left = as_matrices(a, rows, depth);
  return {left.apply(MatMul{}, {as_matrices(b, depth, columns)}).reshape(shape), batch + rows + columns};
}

/// Without "->": the ellipsis, then the letters that occur once, in alphabetical order.
std::string implied_output(std::string_view inputs) {
  std::string output(kEllipsis);
  for (char letter = 'A'; letter <= 'z'; ++letter)
    output.append(std::ranges::count(inputs, letter) == 1 ? 1 : 0, letter);
  return output;
}

}  // namespace

void lower_einsum(NodeLowering& node) {
  std::string equation(node.text("equation", ""));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string inputs = equation.substr(0, arrow) + ",";
  std::string output = arrow != std::string::npos ? equation.substr(arrow + 2) : implied_output(inputs);
  require(std::ranges::count(inputs, ',') == static_cast<int64_t>(node.own_inputs), "'{}' does not describe {} inputs",
          equation, node.own_inputs);

  std::vector<Term> terms;
  int broadcast_axes = 0;
  for (const Value& value : node.inputs_from(0)) {
    const std::string text = inputs.substr(0, inputs.find(','));
    inputs.erase(0, text.size() + 1);
    const int unnamed = value.rank() - static_cast<int>(expand_ellipsis(text, 0).size());
    const Term term{value, expand_ellipsis(text, unnamed)};
    require(std::ssize(term.labels) == value.rank(), "'{}' does not describe {}", text, value.type());
    broadcast_axes = std::max(broadcast_axes, unnamed);
    terms.push_back(without_repeats(term));
  }
  output = expand_ellipsis(output, broadcast_axes);

  Term result = terms.front();
  for (size_t i = 1; i < terms.size(); ++i) {
    std::string needed = output;
    for (size_t later = i + 1; later < terms.size(); ++later) needed += terms[later].labels;
    result = contract(result, terms[i], needed);
  }
  result = keep_only(result, output);
  require(std::ranges::is_permutation(result.labels, output), "the output of '{}' repeats an axis or names a new one",
          equation);
  node.set_output(result.arranged(output));
}

}  // namespace edgewise::onnx
