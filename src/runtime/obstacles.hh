// Why a GPU that the machine has cannot be used. Each message gives the cause and the remedy.
#pragma once

#include <string>
#include <vector>

namespace batchlas::runtime {

/// A back end calls it while it looks for its devices.
void add_obstacle(std::string message);

/// Looks for the devices, if that has not been done.
std::vector<std::string> obstacles();

/// Each of these two is empty if all is well. Versions are as CUDA counts them, such as 13000 for 13.0.
std::string driver_obstacle(int driver_version, int runtime_version);
/// Architectures are numbers such as 90.
std::string card_obstacle(const std::string& card, int architecture, int least_architecture);

}  // namespace batchlas::runtime
