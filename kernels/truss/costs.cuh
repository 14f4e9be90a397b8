// What the ways to update supports cost, in look-ups of intersect.cuh. Fitted on an H100.
#pragma once

constexpr float MEETING_COST = 12;  // To fetch an edge and its lists, and credit its triangles.

// A masked count by supports_stream.cu.
constexpr float STREAMED_SLOT_COST = 1.2f;
constexpr float STREAMED_EDGE_COST = 2.5f;
constexpr float STREAMED_SUPPORT_COST = 0.05f;

// A count within peel.cu.
constexpr float RECOUNT_START_COST = 7e5f;
constexpr float COMPACT_EDGE_COST = 2;
constexpr float ORIENTED_SHARE = 0.4f;  // It looks up only this much of each list.
