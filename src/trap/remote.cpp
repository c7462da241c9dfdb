#include "trap/remote.hpp"

namespace iogauge::stacks {

void RemoteCallSites::serve(runtime::Thread& thread) {
    runtime::site_finder = find_site;
    thread.sites = this;
}

uint32_t RemoteCallSites::find_site(runtime::Thread& thread, const runtime::CallSiteCharge& charge) {
    auto& self = static_cast<RemoteCallSites&>(*thread.sites);
    runtime::Process& process = *thread.process;
    if (!self.walker_)
        self.walker_ = make_remote_walker(thread.tid, process, self.table_);
    // In a static program the first frame is in libc, but cannot be recognised as such, so two frames are taken by
    // default.
    const size_t depth = process.options.frames() != 0 ? process.options.frames() : 2;
    const auto frames = self.walker_ ? self.walker_->walk(thread.tid, depth) : std::vector<recording::Frame>{};
    if (frames.empty())
        process.store.note(recording::sites_incomplete);
    runtime::CallSiteUse* use = self.table_.use_of(thread, frames, {charge.family, charge.activity});
    return use ? self.table_.add(thread, *use, charge) : 0;
}

} // namespace iogauge::stacks
