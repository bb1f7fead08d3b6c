#include "geo/raster/minimum_cut.h"

#include <algorithm>
#include <boost/graph/boykov_kolmogorov_max_flow.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/property_map/function_property_map.hpp>
#include <ranges>
#include <utility>

#include "relievo/core/cancellation.h"

namespace relievo {
namespace {

using CutGraph =
    boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, boost::no_property,
                                       boost::no_property, uint32_t, uint32_t>;

std::pair<uint32_t, uint32_t> GetEndpoints(const CutEdge& edge) { return {edge.from, edge.to}; }

// Sorts `edges` by their endpoints, and sums the costs of repeated ones.
void MergeRepeatedEdges(std::vector<CutEdge>& edges) {
  ThrowIfCancelled();
  std::ranges::stable_sort(edges, {}, GetEndpoints);
  size_t edge_count = 0;
  for (const CutEdge& edge : edges) {
    if (edge_count > 0 && GetEndpoints(edges[edge_count - 1]) == GetEndpoints(edge)) {
      edges[edge_count - 1].cost += edge.cost;
    } else {
      edges[edge_count++] = edge;
    }
  }
  edges.resize(edge_count);
}

}  // namespace

std::vector<bool> FindMinimumCut(std::span<const float> node_costs, std::vector<CutEdge> edges) {
  const auto node_count = static_cast<uint32_t>(node_costs.size());
  const uint32_t source = node_count, sink = node_count + 1;
  for (uint32_t node = 0; node < node_count; ++node) {
    const float cost = node_costs[node];
    edges.push_back(cost < 0 ? CutEdge{source, node, -cost} : CutEdge{node, sink, cost});
  }
  // The solver needs the reverse of every edge.
  MergeRepeatedEdges(edges);
  edges.reserve(2 * edges.size());
  for (size_t i = 0, count = edges.size(); i < count; ++i)
    edges.push_back({edges[i].to, edges[i].from, 0});
  MergeRepeatedEdges(edges);
  const auto endpoints =
      edges | std::views::transform(GetEndpoints) | std::ranges::to<std::vector>();
  const CutGraph graph(boost::edges_are_sorted, endpoints.begin(), endpoints.end(), sink + 1,
                       static_cast<uint32_t>(edges.size()));

  // In the order of their origins, the edges into a node match the sorted edges out of it.
  std::vector<CutGraph::edge_descriptor> reverse_edges(edges.size());
  std::vector<uint32_t> visit_counts(sink + 1);
  std::vector<double> capacities(edges.size()), residuals(edges.size());
  for (size_t i = 0; i < edges.size(); ++i) {
    const uint32_t node = edges[i].to;
    reverse_edges[i] = *(out_edges(node, graph).first + visit_counts[node]++);
    capacities[i] = edges[i].cost;
  }
  edges = std::vector<CutEdge>();
  std::vector<boost::default_color_type> colors(sink + 1);
  const auto map_edges = [&](auto& values) {
    return boost::make_iterator_property_map(values.begin(), get(boost::edge_index, graph));
  };
  // The solver has no callback, but looks up reverse edges throughout.
  uint16_t lookup_count = 0;
  const auto get_reverse_edge = [&](CutGraph::edge_descriptor edge) {
    if (++lookup_count == 0) ThrowIfCancelled();
    return reverse_edges[get(boost::edge_index, graph, edge)];
  };
  boost::boykov_kolmogorov_max_flow(
      graph, map_edges(capacities), map_edges(residuals),
      boost::make_function_property_map<CutGraph::edge_descriptor>(get_reverse_edge), colors.data(),
      get(boost::vertex_index, graph), source, sink);
  std::vector<bool> is_selected(node_count);
  for (uint32_t node = 0; node < node_count; ++node)
    is_selected[node] = colors[node] == boost::black_color;
  return is_selected;
}

}  // namespace relievo
