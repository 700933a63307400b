#pragma once
template <typename T> T ReduceSum(const T* x, int length);
