#pragma once
template <typename T> void DataCopy(T* to, const T* from, int count);
