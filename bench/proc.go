package main

import "github.com/prometheus/procfs"

// cpuMilliseconds is the CPU time of a process and all its descendants, living or not. It is 0 without /proc.
func cpuMilliseconds(pid int) float64 {
	const millisecondsPerTick = 10
	all, _ := procfs.AllProcs()
	children, ticks := map[int][]int{}, map[int]int{}
	for _, process := range all {
		if stat, err := process.Stat(); err == nil && stat.PPID != 0 {
			children[stat.PPID] = append(children[stat.PPID], stat.PID)
			ticks[stat.PID] = int(stat.UTime+stat.STime) + stat.CUTime + stat.CSTime
		}
	}
	total := 0
	family := []int{pid}
	for len(family) > 0 {
		member := family[0]
		total += ticks[member]
		family = append(family[1:], children[member]...)
	}
	return float64(total * millisecondsPerTick)
}

// peakMegabytes is the most memory that a process has had resident. It is 0 without /proc.
func peakMegabytes(pid int) float64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / 1e6
}
