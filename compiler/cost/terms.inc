// The terms of the cost model: a name, the resource that it keeps busy, and its
// weight in nanoseconds. tools/fit_cost_model.py writes the weights.
//
// A "load" is from GPU memory, through its caches, and a "shared load" from
// shared memory. "Own" counts are one thread's, and "cold" weights are those of
// a model too large for the caches.

// ---- What overlaps with nothing.
// The dispatch itself.
TERM(Dispatch, kSerial, 3373)
// Waves of work groups that fold partial sums.
TERM(SplitStep, kSerial, 206.6)
// Instructions in the shader, which the core must first fetch.
TERM(CodeSize, kSerial, 2.623)
// The first wait for cold weights.
TERM(ColdPasses, kSerial, 85.59)
// Registers that do not fit, for each turn of each warp.
TERM(Spills, kSerial, 6.001)

// ---- What one thread waits for, summed over the waves of work groups.
// Partial sums that it folds one after another.
TERM(FoldDepth, kLatency, 2.787)
// Barriers between chunks.
TERM(ChunkBarriers, kLatency, 347.7)
// Turns of its loops; those with a load; those of its first item, whose weights
// the core has not cached; and those with cold weights.
TERM(Turns, kLatency, 8.929)
TERM(LoadTurns, kLatency, 8.008)
TERM(FirstLoadTurns, kLatency, 127.5)
TERM(ColdTurns, kLatency, 205.4)
// Turns and epilogues that load a tensor too large for the caches.
TERM(StreamWaits, kLatency, 12.89)
// Epilogues with a load, and those loads.
TERM(LoadEpilogues, kLatency, 61.1)
TERM(EpilogueLoads, kLatency, 16.5)
// Its instructions; and in its loops, its loads, their cache lines, and its
// shared loads.
TERM(OwnInstructions, kLatency, 0.5777)
TERM(OwnLoads, kLatency, 21.28)
TERM(OwnLines, kLatency, 0.03278)
TERM(OwnSharedLoads, kLatency, 0.2091)
// Passes of a sorting network.
TERM(SortPasses, kLatency, 184.9)

// ---- Instructions that the warps of one core issue.
// Multiply-adds of a sum, in fp32 and in half precision.
TERM(Products, kIssue, 0.1923)
TERM(HalfProducts, kIssue, 0.06119)
// Other instructions in loops, and in epilogues.
TERM(LoopInstructions, kIssue, 0.1777)
TERM(EpilogueInstructions, kIssue, 0.1554)
// Divisions and clamps of indices.
TERM(Addressing, kIssue, 0.07321)
// Warps that start the step, busy or not.
TERM(Warps, kIssue, 0.4776)

// ---- Traffic through one core's own cache and its shared memory.
// Loads of a warp, and the cache lines that they touch.
TERM(Loads, kCoreCache, 1.106)
TERM(LoadLines, kCoreCache, 0.3351)
// Shared loads of a warp, and the rows of banks that they touch.
TERM(SharedLoads, kCoreCache, 0.1067)
TERM(SharedLoadLines, kCoreCache, 0.08906)
TERM(SharedStores, kCoreCache, 2.783)
// Stores of single elements.
TERM(ScalarStores, kCoreCache, 6.053)
// Pairs of texels that a sort compares.
TERM(SortPairs, kCoreCache, 1.155)

// ---- Traffic between one core and the cache that all cores share.
// The lines that its work groups read.
TERM(GroupLines, kCommonCache, 0.4928)
// Lines of activations that a loop touches, and may have lost since last turn.
TERM(LoopLines, kCommonCache, 0.3134)

// ---- One core's part of the traffic to memory.
// Bytes that all groups read, with their overlap, and bytes once each.
TERM(GroupBytes, kMemory, 0.0004111)
TERM(TensorBytes, kMemory, 0.01772)
TERM(ColdBytes, kMemory, 0.001389)
TERM(StoredLines, kMemory, 1.799)
// Lines of tensors that are too large for the caches.
TERM(StreamLines, kMemory, 0.7385)
// Bytes of textures that warps cross in thin stripes, or write in many passes.
TERM(TextureReadStripes, kMemory, 0.01405)
TERM(TextureWriteStripes, kMemory, 0.05922)
TERM(TextureWritePasses, kMemory, 0.01034)

// ---- Work groups that one core starts.
TERM(Groups, kLaunch, 32.11)
