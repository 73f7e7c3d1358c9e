// Tree ensembles, in the two ways in which ONNX lists their nodes.
#include <cmath>
#include <map>

#include "formats/onnx/lower/ml/lowerings.h"
#include "formats/onnx/lower/ml/scores.h"
#include "ops/tree_ensemble.h"

namespace edgewise::onnx {
namespace {

template <typename T>
std::vector<T> with_length(std::vector<T> column, size_t length, std::string_view name) {
  require(column.size() == length, "the attribute '{}' has {} values, but {} are needed", name, column.size(), length);
  return column;
}

/// What both forms say about their nodes alike.
struct BranchColumns {
  BranchColumns(const NodeLowering& node, std::string_view thresholds_name)
      : features(node.integers("nodes_featureids")),
        thresholds(with_length(real_attribute(node, thresholds_name), size(), thresholds_name)),
        if_true(integers(node, "nodes_truenodeids")),
        if_false(integers(node, "nodes_falsenodeids")),
        missing_is_true(node.integers("nodes_missing_value_tracks_true")) {
    missing_is_true.resize(size());
    node.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});  // Hints for laying the nodes out.
  }

  size_t size() const { return features.size(); }
  Integers integers(const NodeLowering& node, std::string_view name) const {
    return with_length(node.integers(name), size(), name);
  }

  Integers features;
  std::vector<double> thresholds;
  Integers if_true;
  Integers if_false;
  Integers missing_is_true;
};

/// The nodes' places in the lists, by their trees' numbers and their own.
class NodeIndex {
 public:
  NodeIndex(const Integers& trees, const Integers& numbers) {
    for (size_t i = 0; i < trees.size(); ++i) entries_.push_back({{trees[i], numbers[i]}, static_cast<int64_t>(i)});
    if (!std::ranges::is_sorted(entries_)) std::ranges::sort(entries_);
    require(std::ranges::adjacent_find(entries_, {}, &Entry::first) == entries_.end(), "a tree lists a node twice");
  }

  int64_t at(int64_t tree, int64_t number) const {
    const Key key{tree, number};
    const auto found = std::ranges::lower_bound(entries_, key, {}, &Entry::first);
    require(found != entries_.end() && found->first == key, "tree {} has no node {}", tree, number);
    return found->second;
  }

 private:
  using Key = std::pair<int64_t, int64_t>;
  using Entry = std::pair<Key, int64_t>;
  std::vector<Entry> entries_;
};

Forest::Test test_named(std::string_view mode) {
  constexpr std::string_view kModes[] = {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                         "BRANCH_GT",  "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* found = std::ranges::find(kModes, mode);
  require_supported(found != std::end(kModes), "the mode '{}' is not supported", printable(mode));
  return static_cast<Forest::Test>(found - std::begin(kModes));
}

/// The votes of the older operators, whose attributes start with "class" or "target".
struct VoteColumns {
  VoteColumns(const NodeLowering& node, const std::string& prefix)
      : targets(node.integers(prefix + "_ids")),
        trees(with_length(node.integers(prefix + "_treeids"), targets.size(), prefix + "_treeids")),
        leaves(with_length(node.integers(prefix + "_nodeids"), targets.size(), prefix + "_nodeids")),
        weights(with_length(real_attribute(node, prefix + "_weights"), targets.size(), prefix + "_weights")) {}

  Integers targets;
  Integers trees;
  Integers leaves;
  std::vector<double> weights;
};

/// The older form lists leaves among the nodes. A tree's first node is its root.
Value numbered_trees(NodeLowering& node, const VoteColumns& votes, int64_t targets, ReduceKind combination) {
  const BranchColumns nodes(node, "nodes_values");
  const Integers trees = nodes.integers(node, "nodes_treeids");
  const std::vector<std::string> modes = with_length(node.texts("nodes_modes"), nodes.size(), "nodes_modes");
  const NodeIndex index(trees, nodes.integers(node, "nodes_nodeids"));
  auto forest = std::make_shared<Forest>(nodes.size(), targets);
  std::map<int64_t, int64_t> roots;
  for (int64_t i = 0; i < std::ssize(trees); ++i) {
    if (roots.try_emplace(trees[i], i).second) forest->add_root(i);
    if (modes[i] == "LEAF") continue;
    forest->set_branch(
        i, {test_named(modes[i]), nodes.features[i], nodes.thresholds[i], index.at(trees[i], nodes.if_true[i]),
            index.at(trees[i], nodes.if_false[i]), nodes.missing_is_true[i] != 0});
  }
  for (size_t i = 0; i < votes.targets.size(); ++i) {
    // A classifier's leaf lists every class, though most leaves hold only one.
    if (votes.weights[i] == 0 && adds_up(combination)) continue;
    forest->add_vote(index.at(votes.trees[i], votes.leaves[i]), votes.targets[i], votes.weights[i]);
  }
  forest->finish();
  const Value scores = feature_rows(node).apply(TreeEnsemble{std::move(forest), combination});
  if (real_attribute(node, "base_values").empty()) return scores;
  return scores + real_constant(node, "base_values", {targets}, scores.element());
}

/// A test of membership becomes a chain of tests for equality. Each set's members end with NaN.
void set_membership(Forest& forest, int64_t place, const Forest::Branch& branch, std::span<const double>& members) {
  const auto end = std::ranges::find_if(members, [](double member) { return std::isnan(member); });
  require(end != members.end(), "the attribute 'membership_values' has too few sets");
  for (auto member = members.begin();; ++member) {
    const bool is_last = end - member <= 1;
    const int64_t next = is_last ? branch.if_false : forest.add_node();
    forest.set_branch(place,
                      {Forest::Test::Equal, branch.feature, *member, branch.if_true, next, branch.missing_is_true});
    if (is_last) break;
    place = next;
  }
  members = {end + 1, members.end()};
}

}  // namespace

void lower_tree_ensemble_regressor(NodeLowering& node) {
  using enum ReduceKind;
  constexpr ReduceKind kCombinations[] = {Sum, Mean, Min, Max};
  const ReduceKind combination = kCombinations[node.choice("aggregate_function", {"SUM", "AVERAGE", "MIN", "MAX"})];
  const Value scores = numbered_trees(node, VoteColumns(node, "target"), node.count("n_targets"), combination);
  node.set_raw_output(0, transformed(scores, post_transform_of(node)).cast(DataType::Float32));
}

void lower_tree_ensemble_classifier(NodeLowering& node) {
  const Integers labels = node.integers("classlabels_int64s");
  require(!labels.empty(), "there are no class labels");
  VoteColumns votes(node, "class");
  // Exporters give two classes one score, and list it under either.
  if (labels.size() == 2 && std::ranges::adjacent_find(votes.targets, std::not_equal_to()) == votes.targets.end()) {
    std::ranges::fill(votes.targets, 0);
    const bool are_probabilities = std::ranges::all_of(votes.weights, [](double weight) { return weight >= 0; });
    return set_binary_outputs(node, labels, numbered_trees(node, votes, 1, ReduceKind::Sum), are_probabilities);
  }
  const Value scores = numbered_trees(node, votes, std::ssize(labels), ReduceKind::Sum);
  set_class_outputs(node, labels, scores, transformed(scores, post_transform_of(node)));
}

void lower_tree_ensemble(NodeLowering& node) {
  using enum ReduceKind;
  constexpr ReduceKind kCombinations[] = {Mean, Sum, Min, Max};
  constexpr int kMembership = 6;
  const auto code = [&](std::string_view name, int64_t fallback, int64_t last) {
    const int64_t value = node.integer(name, fallback);
    require_supported(value >= 0 && value <= last, "the {} {} is not supported", name, value);
    return value;
  };

  const BranchColumns nodes(node, "nodes_splits");
  const std::vector<double> modes = with_length(real_attribute(node, "nodes_modes"), nodes.size(), "nodes_modes");
  const Integers true_is_leaf = nodes.integers(node, "nodes_trueleafs");
  const Integers false_is_leaf = nodes.integers(node, "nodes_falseleafs");
  const Integers targets = node.integers("leaf_targetids");
  const std::vector<double> weights = with_length(real_attribute(node, "leaf_weights"), targets.size(), "leaf_weights");
  const std::vector<double> all_members = real_attribute(node, "membership_values");

  // The leaves have a list of their own. Here they follow the branches.
  const int64_t branches = std::ssize(modes);
  const auto place = [&](int64_t index, int64_t is_leaf) {
    require(index >= 0 && index < (is_leaf != 0 ? std::ssize(targets) : branches), "a tree has no node {}", index);
    return is_leaf != 0 ? branches + index : index;
  };
  auto forest = std::make_shared<Forest>(nodes.size() + targets.size(), node.count("n_targets"));
  std::span<const double> members = all_members;
  for (int64_t i = 0; i < branches; ++i) {
    require_supported(modes[i] >= 0 && modes[i] <= kMembership, "the mode {} is not supported", modes[i]);
    const int mode = static_cast<int>(modes[i]);
    const Forest::Branch branch{mode == kMembership ? Forest::Test::Equal : static_cast<Forest::Test>(mode),
                                nodes.features[i],
                                nodes.thresholds[i],
                                place(nodes.if_true[i], true_is_leaf[i]),
                                place(nodes.if_false[i], false_is_leaf[i]),
                                nodes.missing_is_true[i] != 0};
    if (mode == kMembership) {
      set_membership(*forest, i, branch, members);
    } else {
      forest->set_branch(i, branch);
    }
  }
  for (int64_t i = 0; i < std::ssize(targets); ++i) forest->add_vote(branches + i, targets[i], weights[i]);
  for (const int64_t root : node.integers("tree_roots")) forest->add_root(place(root, 0));
  forest->finish();

  const Value scores =
      feature_rows(node).apply(TreeEnsemble{std::move(forest), kCombinations[code("aggregate_function", 1, 3)]});
  node.set_output(transformed(scores, static_cast<PostTransform>(code("post_transform", 0, 4))));
}

}  // namespace edgewise::onnx
