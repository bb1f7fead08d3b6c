#pragma once

// `RELIEVO_HOST_DEVICE` marks a function that both the CPU and the GPU back end call.
// `RELIEVO_DEVICE_LAMBDA` marks a lambda that is passed to a back end as a kernel.
#ifdef __CUDACC__
#define RELIEVO_HOST_DEVICE __host__ __device__
#define RELIEVO_DEVICE_LAMBDA __device__
#else
#define RELIEVO_HOST_DEVICE
#define RELIEVO_DEVICE_LAMBDA
#endif
