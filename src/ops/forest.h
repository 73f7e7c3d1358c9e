// Decision trees, in the form in which they are walked.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace edgewise {

/// Built by adding nodes in any order, linking them, and calling `finish`.
class Forest {
 public:
  /// Every comparison is a test of whether a feature lies in an interval, so that a walk has no branches.
  struct Node {
    enum Way : uint8_t { Outside, Inside, Missing };
    double low = 0;
    double high = 0;
    int32_t feature = 0;
    std::array<int32_t, 3> next{};  ///< By Way. A leaf leads to itself.
  };
  struct Vote {
    int32_t leaf;
    int32_t target;
    double weight;
  };
  enum class Test : uint8_t { LessEqual, Less, GreaterEqual, Greater, Equal, NotEqual };
  struct Branch {
    Test test;
    int64_t feature;
    double threshold;
    int64_t if_true;
    int64_t if_false;
    bool missing_is_true;  ///< For NaN, which otherwise passes only NotEqual.
  };

  /// Starts as `count` leaves without votes.
  Forest(size_t count, int64_t targets);

  /// Returns the index of one more leaf.
  int64_t add_node();
  void set_branch(int64_t node, const Branch& branch);
  void add_vote(int64_t leaf, int64_t target, double weight);
  void add_root(int64_t node);
  /// Throws if a walk might not end.
  void finish();

  int64_t targets() const { return targets_; }
  /// How many columns an input needs.
  int64_t features() const { return features_; }
  const Node* nodes() const { return nodes_.data(); }
  std::span<const int32_t> roots() const { return roots_; }
  std::span<const Vote> votes_of(int32_t leaf) const {
    return {votes_.data() + first_votes_[leaf], votes_.data() + first_votes_[leaf + 1]};
  }

 private:
  int32_t checked(int64_t node) const;
  void require_no_cycle() const;

  int64_t targets_;
  int64_t features_ = 1;
  std::vector<Node> nodes_;
  std::vector<bool> is_branch_;
  std::vector<int32_t> roots_;
  std::vector<Vote> votes_;
  std::vector<int32_t> first_votes_;  ///< Per node, and one more.
};

}  // namespace edgewise
