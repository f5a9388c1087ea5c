/* SPDX-License-Identifier: GPL-2.0 */
/* The engine's tracepoints. A device is named by its node GUID. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM weir_soft

#if !defined(WEIR_SOFT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define WEIR_SOFT_TRACE_H

#include <linux/tracepoint.h>
#include <linux/weir/compat/kernel.h>
#include <rdma/weir-hw.h>

TRACE_EVENT(weir_drop,
	    TP_PROTO(u64 guid, u32 qpn, const u8 *peer, enum weir_counter cause, u32 packets),
	    TP_ARGS(guid, qpn, peer, cause, packets),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u32, packets)
			     __array(u8, peer, 16)
			     __string(cause, weir_counter_names[cause])),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->packets = packets;
			   memcpy(__entry->peer, peer, sizeof(__entry->peer));
			   weir_assign_str(cause, weir_counter_names[cause]);),
	    TP_printk("guid=%016llx qpn=%u peer=%pI6c packets=%u cause=%s",
		      __entry->guid, __entry->qpn, __entry->peer, __entry->packets,
		      __get_str(cause)));

TRACE_EVENT(weir_retransmit,
	    TP_PROTO(u64 guid, u32 qpn, u32 psn, u32 packets, const char *cause),
	    TP_ARGS(guid, qpn, psn, packets, cause),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u32, psn)
			     __field(u32, packets)
			     __string(cause, cause)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->psn = psn;
			   __entry->packets = packets;
			   weir_assign_str(cause, cause);),
	    TP_printk("guid=%016llx qpn=%u psn=%u packets=%u cause=%s",
		      __entry->guid, __entry->qpn, __entry->psn, __entry->packets,
		      __get_str(cause)));

TRACE_EVENT(weir_work_error,
	    TP_PROTO(u64 guid, u32 qpn, bool recv, enum weir_wc_status status),
	    TP_ARGS(guid, qpn, recv, status),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(bool, recv)
			     __string(status, weir_status_names[status])),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->recv = recv;
			   weir_assign_str(status, weir_status_names[status]);),
	    TP_printk("guid=%016llx qpn=%u queue=%s status=%s",
		      __entry->guid, __entry->qpn, __entry->recv ? "recv" : "send",
		      __get_str(status)));

TRACE_EVENT(weir_qp_error,
	    TP_PROTO(u64 guid, u32 qpn, const char *cause),
	    TP_ARGS(guid, qpn, cause),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __string(cause, cause)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   weir_assign_str(cause, cause);),
	    TP_printk("guid=%016llx qpn=%u cause=%s",
		      __entry->guid, __entry->qpn, __get_str(cause)));

TRACE_EVENT(weir_reason,
	    TP_PROTO(u64 guid, u32 qpn, const struct weir_reason *reason),
	    TP_ARGS(guid, qpn, reason),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u64, addr)
			     __field(u64, mr_iova)
			     __field(u64, mr_length)
			     __field(u32, qpn)
			     __field(u32, key)
			     __field(u32, length)
			     __field(u32, peer_qpn)
			     __field(u8, access)
			     __field(u8, mr_access)
			     __field(bool, responder)
			     __array(u8, peer, 16)
			     __string(cause, weir_cause_words(reason->cause)->name)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->addr = le64_to_cpu(reason->addr);
			   __entry->mr_iova = le64_to_cpu(reason->mr_iova);
			   __entry->mr_length = le64_to_cpu(reason->mr_length);
			   __entry->qpn = qpn;
			   __entry->key = le32_to_cpu(reason->key);
			   __entry->length = le32_to_cpu(reason->length);
			   __entry->peer_qpn = le32_to_cpu(reason->peer_qp);
			   __entry->access = reason->access;
			   __entry->mr_access = reason->mr_access;
			   __entry->responder = reason->flags & WEIR_REASON_RESPONDER;
			   memcpy(__entry->peer, reason->peer, sizeof(__entry->peer));
			   weir_assign_str(cause, weir_cause_words(reason->cause)->name);),
	    TP_printk("guid=%016llx qpn=%u side=%s cause=%s peer=%pI6c peer_qpn=%u key=0x%x addr=0x%llx length=%u access=0x%x mr_iova=0x%llx mr_length=%llu mr_access=0x%x",
		      __entry->guid, __entry->qpn, __entry->responder ? "responder" : "requester",
		      __get_str(cause), __entry->peer, __entry->peer_qpn, __entry->key,
		      __entry->addr, __entry->length, __entry->access, __entry->mr_iova,
		      __entry->mr_length, __entry->mr_access));

DECLARE_EVENT_CLASS(weir_wait,
		    TP_PROTO(u64 guid, u32 qpn, u32 cqn, u64 threshold, u64 count),
		    TP_ARGS(guid, qpn, cqn, threshold, count),
		    TP_STRUCT__entry(__field(u64, guid)
				     __field(u32, qpn)
				     __field(u32, cqn)
				     __field(u64, threshold)
				     __field(u64, count)),
		    TP_fast_assign(__entry->guid = guid;
				   __entry->qpn = qpn;
				   __entry->cqn = cqn;
				   __entry->threshold = threshold;
				   __entry->count = count;),
		    TP_printk("guid=%016llx qpn=%u hw_cqn=%u threshold=%llu count=%llu",
			      __entry->guid, __entry->qpn, __entry->cqn,
			      __entry->threshold, __entry->count));

DEFINE_EVENT(weir_wait, weir_wait_hold,
	     TP_PROTO(u64 guid, u32 qpn, u32 cqn, u64 threshold, u64 count),
	     TP_ARGS(guid, qpn, cqn, threshold, count));

DEFINE_EVENT(weir_wait, weir_wait_wake,
	     TP_PROTO(u64 guid, u32 qpn, u32 cqn, u64 threshold, u64 count),
	     TP_ARGS(guid, qpn, cqn, threshold, count));

TRACE_EVENT(weir_enable,
	    TP_PROTO(u64 guid, u32 qpn, u32 target, bool recv, u64 threshold),
	    TP_ARGS(guid, qpn, target, recv, threshold),
	    TP_STRUCT__entry(__field(u64, guid)
			     __field(u32, qpn)
			     __field(u32, target)
			     __field(u64, threshold)
			     __field(bool, recv)),
	    TP_fast_assign(__entry->guid = guid;
			   __entry->qpn = qpn;
			   __entry->target = target;
			   __entry->threshold = threshold;
			   __entry->recv = recv;),
	    TP_printk("guid=%016llx qpn=%u target=%u queue=%s threshold=%llu",
		      __entry->guid, __entry->qpn, __entry->target,
		      __entry->recv ? "recv" : "send", __entry->threshold));

#endif /* WEIR_SOFT_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
