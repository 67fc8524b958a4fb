/* SPDX-License-Identifier: BSD-2-Clause */
/* lwIP's configuration; its lwip/opt.h describes each name. */
#ifndef NET_LWIPOPTS_H
#define NET_LWIPOPTS_H

/* No threads, and the timers are ours. */
#define NO_SYS		     1
#define SYS_LIGHTWEIGHT_PROT 0
#define LWIP_TIMERS	     0
#define LWIP_NETCONN	     0
#define LWIP_SOCKET	     0
#define LWIP_STATS	     0
#define LWIP_HOOK_FILENAME   "hooks.h"

/* memory.c stands in for lwIP's pools. */
#define MEM_LIBC_MALLOC		 1
#define MEMP_MEM_MALLOC		 1
#define MEM_ALIGNMENT		 8
#define PBUF_POOL_SIZE		 0
#define PBUF_POOL_FREE_OOSEQ	 0
#define LWIP_SUPPORT_CUSTOM_PBUF 1

#define LWIP_SINGLE_NETIF	     1
#define LWIP_NETIF_STATUS_CALLBACK   1
#define LWIP_CHECKSUM_CTRL_PER_NETIF 1
#define LWIP_CHKSUM_ALGORITHM	     3
#define CHECKSUM_GEN_TCP	     0 /* output.c or the NIC does it */

#define ARP_TABLE_SIZE	    256
#define ARP_QUEUEING	    1
#define ARP_QUEUE_LEN	    64
#define IP_DEFAULT_TTL	    64
#define IP_REASS_MAX_PBUFS  128
#define LWIP_DHCP	    1
#define DHCP_DOES_ARP_CHECK 0

#define LWIP_IPV6		  1
#define LWIP_IPV6_NUM_ADDRESSES	  4
#define LWIP_IPV6_SCOPES	  0
#define IPV6_FRAG_COPYHEADER	  1   /* needed with 64-bit pointers */
#define LWIP_ND6_NUM_NEIGHBORS	  120 /* lwIP counts both in signed bytes */
#define LWIP_ND6_NUM_DESTINATIONS 120
#define MEMP_NUM_ND6_QUEUE	  64

#define LWIP_EVENT_API	  1
#define LWIP_CALLBACK_API 0
#define TCP_MSS		  1460
#define LWIP_WND_SCALE	  1
#define TCP_RCV_SCALE	  2
#define TCP_WND		  (128 * 1024)
#define TCP_SND_BUF	  (128 * 1024)
#define TCP_SND_QUEUELEN  192
#define TCP_SNDLOWAT	  TCP_MSS
#define TCP_OVERSIZE	  0
#define LWIP_TCP_SACK_OUT 1
/* ACKs are delayed by up to one tick; a retransmission waits for about six. */
#define TCP_TMR_INTERVAL	   40
#define TCP_KEEPIDLE_DEFAULT	   300000UL
#define TCP_KEEPINTVL_DEFAULT	   15000UL
#define TCP_KEEPCNT_DEFAULT	   8U
#define TCP_OOSEQ_PBUFS_LIMIT(pcb) (packets_are_short() ? 0 : 128)

#endif
