relievo_module(core PUBLIC Eigen3::Eigen TBB::tbb PRIVATE hwy::hwy)
# Fused multiply-adds would round differently on each target. The precompiled header would restore them.
set_source_files_properties(src/luma.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off
                                                   SKIP_PRECOMPILE_HEADERS ON)
