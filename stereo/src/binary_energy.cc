#include "stereo/src/binary_energy.h"

#include <algorithm>
#include <boost/graph/compressed_sparse_row_graph.hpp>
// The algorithm's header must follow the graph's, whose `edge` function it calls.
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <numeric>
#include <utility>

namespace relievo {

void BinaryEnergy::Clear() {
  unary_costs_.clear();
  edge_pairs_.clear();
}

void BinaryEnergy::AddPairwiseTerm(int first, int second, const std::array<int, 4>& costs) {
  const int submodularity = costs[1] + costs[2] - costs[0] - costs[3];
  // Equal capacities in both directions add no terminal edge inside a uniform region, which keeps
  // the augmenting paths short.
  const int half = submodularity / 2;
  unary_costs_[first] += costs[2] - costs[0] - half;
  unary_costs_[second] += costs[1] - costs[0] - (submodularity - half);
  if (submodularity > 0) edge_pairs_.push_back({first, second, half, submodularity - half});
}

std::vector<int> BinaryEnergy::Minimize() {
  using Graph =
      boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                         boost::no_property, unsigned, unsigned>;
  using Edge = Graph::edge_descriptor;
  if (std::ranges::none_of(unary_costs_, [](int cost) { return cost < 0; })) return {};

  // A variable is 1 on the source side of the cut.
  const int variable_count = static_cast<int>(unary_costs_.size());
  const int source = variable_count, sink = source + 1, vertex_count = sink + 1;
  const auto for_each_edge_pair = [&](auto visit) {
    for (int i = 0; i < variable_count; ++i) {
      const int cost = unary_costs_[i];
      if (cost != 0) visit(cost < 0 ? EdgePair{source, i, -cost, 0} : EdgePair{i, sink, cost, 0});
    }
    std::ranges::for_each(edge_pairs_, visit);
  };

  // A counting sort by start vertex yields the edge order of the graph and the reverse edges.
  std::vector<unsigned> next_indices(vertex_count + 1);
  for_each_edge_pair([&](const EdgePair& pair) {
    ++next_indices[pair.first + 1];
    ++next_indices[pair.second + 1];
  });
  std::partial_sum(next_indices.begin(), next_indices.end(), next_indices.begin());
  const unsigned edge_count = next_indices.back();
  std::vector<std::pair<unsigned, unsigned>> endpoints(edge_count);
  std::vector<int> capacities(edge_count);
  std::vector<Edge> reverse_edges(edge_count);
  for_each_edge_pair([&](const EdgePair& pair) {
    const unsigned forward = next_indices[pair.first]++, backward = next_indices[pair.second]++;
    endpoints[forward] = {pair.first, pair.second};
    endpoints[backward] = {pair.second, pair.first};
    capacities[forward] = pair.forward_capacity;
    capacities[backward] = pair.backward_capacity;
    reverse_edges[forward] = Edge(pair.second, backward);
    reverse_edges[backward] = Edge(pair.first, forward);
  });
  Graph graph(boost::edges_are_sorted, endpoints.begin(), endpoints.end(),
              static_cast<unsigned>(vertex_count), edge_count);

  const auto make_edge_map = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, graph));
  };
  std::vector<boost::default_color_type> colors(vertex_count);
  // The residual capacities overwrite the capacities.
  boost::boykov_kolmogorov_max_flow(graph, make_edge_map(capacities), make_edge_map(capacities),
                                    make_edge_map(reverse_edges), colors.data(),
                                    get(boost::vertex_index, graph), source, sink);
  std::vector<int> ones;
  for (int i = 0; i < variable_count; ++i) {
    if (colors[i] == boost::black_color) ones.push_back(i);
  }
  return ones;
}

}  // namespace relievo
