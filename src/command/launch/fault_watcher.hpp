// Adds up the time that each process spends in the page faults of each mapped file, in the launcher's recording.
#pragma once

#include "command/launch/fault_samples.hpp"
#include "core/recording/faults.hpp"
#include "core/recording/store.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <thread>
#include <unordered_map>

namespace iogauge::cli {

class FaultWatcher {
public:
    // Make it before the command's process, and start it afterwards. Files in `own_directory` are left out. Throws if
    // the kernel refuses.
    FaultWatcher(recording::Store& store, std::string own_directory);
    ~FaultWatcher();
    FaultWatcher(const FaultWatcher&) = delete;
    FaultWatcher& operator=(const FaultWatcher&) = delete;

    void start();

private:
    struct File {
        uint64_t inode;
        uint32_t device;
        std::string path;
    };
    struct Range {
        uint64_t end;
        std::shared_ptr<const File> file;
    };
    struct Process {
        std::map<uint64_t, Range> ranges;                             // by their starts
        std::unordered_map<uint64_t, recording::PageFaults*> records; // by inode
        int threads = 1;
    };
    struct Fault {
        uint64_t start_ns;
        recording::PageFaults* record;
    };

    void run();
    void apply(const FaultEvent& event);
    void map(Process& process, const FaultEvent& event) const;
    recording::PageFaults* record_for(const FaultEvent& fault);
    void end_fault(const FaultEvent& event);

    recording::Store& store_;
    std::string own_directory_;
    FaultSamples samples_;
    std::unordered_map<int, Process> processes_;
    std::unordered_map<int, Fault> faults_; // under way, by thread
    uint64_t delayed_until_ns_ = 0;
    std::atomic<bool> is_ending_ = false;
    std::thread thread_;
};

} // namespace iogauge::cli
