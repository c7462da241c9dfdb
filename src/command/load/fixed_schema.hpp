// The schema of format versions 1 and 2, which did not store one. It describes files that exist, so only a name may
// change here: when a field, a part or an MPI function is renamed in events/.
#pragma once

#include <cstdint>
#include <string_view>

namespace iogauge::recording {

inline constexpr uint32_t first_version_with_schema = 3;

inline constexpr std::string_view fixed_schema_text = R"(
type Interval start end
type Flow calls bytes time idle_time errors interrupted would_block shorts ends_of_file unfilled callless_bytes
type Tally calls errors time
type Totals direct:Flow*2 socket:Flow*2 message:Flow*2 stream:Flow*2 buffer:Flow*2 opens:Tally closes:Tally
    seeks:Tally stats:Tally syncs:Tally waits:Tally other_metadata:Tally closed_in_ranges seek_distance mapped_bytes
    unaccounted_bytes*2 time_inside_mpi
type OpenSeekStat opens seeks stats mode meta_time opening:Interval closing:Interval
type DupMapSyncRename filenos dups mmaps mapped_bytes fsyncs fdsyncs rename_sources rename_targets renamed_from
    sync_time
type Transfers bytes max_byte skips consecutive switches memory_unaligned file_unaligned time slowest_time
    slowest_size span:Interval sizes*10
type StreamTransfers calls bytes max_byte kernel_calls kernel_bytes time span:Interval
type StreamCounters transfers:StreamTransfers*2 opens fdopens seeks flushes meta_time opening:Interval
    closing:Interval
type MpiTransfers calls*4 bytes time slowest_time slowest_size span:Interval sizes*10
type MpiFileCounters transfers:MpiTransfers*2 independent_opens collective_opens syncs hints views mode switches
    sync_time meta_time opening:Interval closing:Interval
type ThreadRecord tid totals:Totals
record thread 2 ThreadRecord
record open_seek_stat 4 OpenSeekStat
record dup_map_sync_rename 5 DupMapSyncRename
record read_transfers 6 Transfers
record write_transfers 7 Transfers
record sizes 8 values
record strides 9 values
record stream 10 StreamCounters
record mpi 19 MpiFileCounters
record mpi_file_sizes 20 values
mpi_functions MPI_Init MPI_Init_thread MPI_Finalize MPI_Abort MPI_Send MPI_Bsend MPI_Rsend MPI_Ssend MPI_Isend
    MPI_Ibsend MPI_Irsend MPI_Issend MPI_Recv MPI_Irecv MPI_Mrecv MPI_Imrecv MPI_Sendrecv MPI_Sendrecv_replace
    MPI_Probe MPI_Iprobe MPI_Mprobe MPI_Improbe MPI_Cancel MPI_Send_init MPI_Bsend_init MPI_Rsend_init MPI_Ssend_init
    MPI_Recv_init MPI_Start MPI_Startall MPI_Wait MPI_Waitall MPI_Waitany MPI_Waitsome MPI_Test MPI_Testall
    MPI_Testany MPI_Testsome MPI_Request_get_status MPI_Request_free MPI_Grequest_start MPI_Grequest_complete
    MPI_Buffer_attach MPI_Buffer_detach MPI_Barrier MPI_Ibarrier MPI_Bcast MPI_Ibcast MPI_Reduce MPI_Ireduce
    MPI_Allreduce MPI_Iallreduce MPI_Scan MPI_Iscan MPI_Exscan MPI_Iexscan MPI_Reduce_scatter MPI_Ireduce_scatter
    MPI_Reduce_scatter_block MPI_Ireduce_scatter_block MPI_Gather MPI_Igather MPI_Gatherv MPI_Igatherv MPI_Scatter
    MPI_Iscatter MPI_Scatterv MPI_Iscatterv MPI_Allgather MPI_Iallgather MPI_Allgatherv MPI_Iallgatherv MPI_Alltoall
    MPI_Ialltoall MPI_Alltoallv MPI_Ialltoallv MPI_Alltoallw MPI_Ialltoallw MPI_Neighbor_allgather
    MPI_Ineighbor_allgather MPI_Neighbor_allgatherv MPI_Ineighbor_allgatherv MPI_Neighbor_alltoall
    MPI_Ineighbor_alltoall MPI_Neighbor_alltoallv MPI_Ineighbor_alltoallv MPI_Neighbor_alltoallw
    MPI_Ineighbor_alltoallw MPI_Put MPI_Rput MPI_Accumulate MPI_Raccumulate MPI_Get MPI_Rget MPI_Get_accumulate
    MPI_Rget_accumulate MPI_Fetch_and_op MPI_Compare_and_swap MPI_Win_create MPI_Win_create_dynamic MPI_Win_allocate
    MPI_Win_allocate_shared MPI_Win_attach MPI_Win_detach MPI_Win_free MPI_Win_fence MPI_Win_start MPI_Win_complete
    MPI_Win_post MPI_Win_wait MPI_Win_test MPI_Win_lock MPI_Win_lock_all MPI_Win_unlock MPI_Win_unlock_all
    MPI_Win_flush MPI_Win_flush_all MPI_Win_flush_local MPI_Win_flush_local_all MPI_Win_sync MPI_Win_shared_query
    MPI_Win_get_group MPI_Win_get_info MPI_Win_set_info MPI_Comm_rank MPI_Comm_size MPI_Comm_compare MPI_Comm_group
    MPI_Comm_test_inter MPI_Comm_remote_size MPI_Comm_remote_group MPI_Comm_dup MPI_Comm_dup_with_info MPI_Comm_create
    MPI_Comm_create_group MPI_Comm_split MPI_Comm_split_type MPI_Intercomm_create MPI_Intercomm_merge
    MPI_Comm_get_info MPI_Comm_set_info MPI_Comm_get_name MPI_Comm_set_name MPI_Comm_idup MPI_Comm_free
    MPI_Comm_disconnect MPI_Type_free MPI_Comm_spawn MPI_Comm_spawn_multiple MPI_Comm_get_parent MPI_Comm_accept
    MPI_Comm_connect MPI_Comm_join MPI_Open_port MPI_Close_port MPI_Publish_name MPI_Unpublish_name MPI_Lookup_name
    MPI_Cart_create MPI_Cart_sub MPI_Cart_get MPI_Cart_rank MPI_Cart_coords MPI_Cart_shift MPI_Cart_map
    MPI_Cartdim_get MPI_Graph_create MPI_Graph_get MPI_Graph_map MPI_Graph_neighbors MPI_Graph_neighbors_count
    MPI_Graphdims_get MPI_Dist_graph_create MPI_Dist_graph_create_adjacent MPI_Dist_graph_neighbors
    MPI_Dist_graph_neighbors_count MPI_Topo_test MPI_Comm_create_keyval MPI_Comm_free_keyval MPI_Comm_get_attr
    MPI_Comm_set_attr MPI_Comm_delete_attr MPI_Comm_get_errhandler MPI_Comm_set_errhandler MPI_Comm_call_errhandler
    MPI_Comm_create_errhandler MPI_Win_create_errhandler MPI_File_create_errhandler MPI_File_get_errhandler
    MPI_File_set_errhandler MPI_File_call_errhandler MPI_File_open MPI_File_close MPI_File_sync MPI_File_set_view
    MPI_File_set_info MPI_File_delete MPI_File_set_size MPI_File_preallocate MPI_File_get_size MPI_File_get_group
    MPI_File_get_amode MPI_File_get_info MPI_File_get_view MPI_File_seek MPI_File_seek_shared MPI_File_get_position
    MPI_File_get_position_shared MPI_File_get_byte_offset MPI_File_get_type_extent MPI_File_set_atomicity
    MPI_File_get_atomicity MPI_File_read MPI_File_read_at MPI_File_read_shared MPI_File_read_all MPI_File_read_at_all
    MPI_File_read_ordered MPI_File_iread MPI_File_iread_at MPI_File_iread_shared MPI_File_iread_all
    MPI_File_iread_at_all MPI_File_read_all_begin MPI_File_read_at_all_begin MPI_File_read_ordered_begin
    MPI_File_read_all_end MPI_File_read_at_all_end MPI_File_read_ordered_end MPI_File_write MPI_File_write_at
    MPI_File_write_shared MPI_File_write_all MPI_File_write_at_all MPI_File_write_ordered MPI_File_iwrite
    MPI_File_iwrite_at MPI_File_iwrite_shared MPI_File_iwrite_all MPI_File_iwrite_at_all MPI_File_write_all_begin
    MPI_File_write_at_all_begin MPI_File_write_ordered_begin MPI_File_write_all_end MPI_File_write_at_all_end
    MPI_File_write_ordered_end MPI_Isendrecv MPI_Isendrecv_replace MPI_Psend_init MPI_Precv_init MPI_Pready
    MPI_Pready_range MPI_Pready_list MPI_Parrived MPI_Barrier_init MPI_Bcast_init MPI_Reduce_init MPI_Allreduce_init
    MPI_Scan_init MPI_Exscan_init MPI_Reduce_scatter_init MPI_Reduce_scatter_block_init MPI_Gather_init
    MPI_Gatherv_init MPI_Scatter_init MPI_Scatterv_init MPI_Allgather_init MPI_Allgatherv_init MPI_Alltoall_init
    MPI_Alltoallv_init MPI_Alltoallw_init MPI_Neighbor_allgather_init MPI_Neighbor_allgatherv_init
    MPI_Neighbor_alltoall_init MPI_Neighbor_alltoallv_init MPI_Neighbor_alltoallw_init
)";

} // namespace iogauge::recording
