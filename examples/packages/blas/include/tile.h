#pragma once
constexpr int kTile = 256;
