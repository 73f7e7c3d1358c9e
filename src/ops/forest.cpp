#include "ops/forest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/error.h"
#include "graph/types.h"

namespace edgewise {

Forest::Forest(size_t count, int64_t targets) : targets_(targets) {
  nodes_.reserve(count);
  while (nodes_.size() < count) add_node();
}

int64_t Forest::add_node() {
  require_supported(std::ssize(nodes_) < kMaxElements, "the trees have too many nodes");
  const auto self = static_cast<int32_t>(nodes_.size());
  nodes_.push_back({.next = {self, self, self}});
  is_branch_.push_back(false);
  return self;
}

int32_t Forest::checked(int64_t node) const {
  require(node >= 0 && node < std::ssize(nodes_), "a tree refers to a node that does not exist");
  return static_cast<int32_t>(node);
}

void Forest::set_branch(int64_t node, const Branch& branch) {
  constexpr double kEnd = std::numeric_limits<double>::infinity();
  require(branch.feature >= 0 && branch.feature < kMaxElements, "a tree reads feature {}", branch.feature);
  features_ = std::max(features_, branch.feature + 1);
  const int32_t if_true = checked(branch.if_true);
  const int32_t if_false = checked(branch.if_false);
  // Each strict test is the opposite of one that includes its threshold. With a threshold of NaN, none is passed.
  const bool is_opposite = branch.test == Test::NotEqual ||
                           (is_one_of(branch.test, {Test::Less, Test::Greater}) && !std::isnan(branch.threshold));
  nodes_[checked(node)] = {
      .low = is_one_of(branch.test, {Test::LessEqual, Test::Greater}) ? -kEnd : branch.threshold,
      .high = is_one_of(branch.test, {Test::GreaterEqual, Test::Less}) ? kEnd : branch.threshold,
      .feature = static_cast<int32_t>(branch.feature),
      .next = {is_opposite ? if_true : if_false, is_opposite ? if_false : if_true,
               branch.missing_is_true || branch.test == Test::NotEqual ? if_true : if_false},
  };
  is_branch_[node] = true;
}

void Forest::add_vote(int64_t leaf, int64_t target, double weight) {
  require(target >= 0 && target < targets_, "a leaf votes for output {} of {}", target, targets_);
  votes_.push_back({checked(leaf), static_cast<int32_t>(target), weight});
}

void Forest::add_root(int64_t node) { roots_.push_back(checked(node)); }

void Forest::require_no_cycle() const {
  // Takes away the nodes that nothing leads to, for as long as there are any.
  const auto children = [&](size_t node) { return std::span(nodes_[node].next).first(is_branch_[node] ? 2 : 0); };
  std::vector<int64_t> parents(nodes_.size());
  for (size_t node = 0; node < nodes_.size(); ++node) {
    for (const int32_t child : children(node)) ++parents[child];
  }
  std::vector<size_t> taken;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (parents[node] == 0) taken.push_back(node);
  }
  for (size_t i = 0; i < taken.size(); ++i) {
    for (const int32_t child : children(taken[i])) {
      if (--parents[child] == 0) taken.push_back(child);
    }
  }
  require(taken.size() == nodes_.size(), "a tree's branches form a cycle");
}

void Forest::finish() {
  require_no_cycle();
  std::ranges::stable_sort(votes_, {}, &Vote::leaf);
  first_votes_.assign(nodes_.size() + 1, 0);
  for (const Vote& vote : votes_) ++first_votes_[vote.leaf + 1];
  std::partial_sum(first_votes_.begin(), first_votes_.end(), first_votes_.begin());
}

}  // namespace edgewise
