typedef struct {
  int bodies;
  float step;
  float softening;  // squared
  float gravity;
} World;

// A body is x, y, z and mass. Each group brings the bodies through local memory, a tile at a time.
__kernel void advance(__global const float4* now, __global float4* next, __global float4* velocity, World world,
                      __local float4* tile) {
  const int me = get_global_id(0);
  const int lane = get_local_id(0);
  const int width = get_local_size(0);
  const float4 body = now[min(me, world.bodies - 1)];
  float3 pull = 0;
  for (int first = 0; first < world.bodies; first += width) {
    tile[lane] = first + lane < world.bodies ? now[first + lane] : (float4)0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int other = 0; other < width; ++other) {
      const float3 apart = tile[other].xyz - body.xyz;
      const float nearness = rsqrt(dot(apart, apart) + world.softening);
      pull += apart * (tile[other].w * nearness * nearness * nearness);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (me >= world.bodies) return;
  const float4 moving = velocity[me] + (float4)(pull * (world.gravity * world.step), 0);
  velocity[me] = moving;
  next[me] = body + moving * world.step;
}
