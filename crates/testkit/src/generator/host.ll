
; Runs @k with one thread for each work-item, a group at a time. Words in angle brackets are filled in.

@input = internal constant [<input bytes> x i8] <input>, align 64
@output = internal global [<output bytes> x i8] zeroinitializer, align 64
@current = internal global i32 0
@rendezvous = internal global [16 x i64] zeroinitializer
@lanes = internal global [<items> x i32] zeroinitializer
@threads = internal global [<items> x ptr] zeroinitializer

define void @barrier() {
  call i32 @pthread_barrier_wait(ptr @rendezvous)
  ret void
}

define i32 @shuffle(i32 %value, i32 %item, i32 %source) {
  %own = getelementptr i32, ptr @lanes, i32 %item
  store i32 %value, ptr %own
  call void @barrier()
  %other = getelementptr i32, ptr @lanes, i32 %source
  %result = load i32, ptr %other
  call void @barrier()
  ret i32 %result
}

define ptr @work_item(ptr %number) {
  %item = ptrtoint ptr %number to i32
  %group = load i32, ptr @current
  call void @k(i32 %item, i32 %group, ptr @output, ptr @input<arguments>)
  ret ptr null
}

define i32 @main() {
entry:
  call i32 @pthread_barrier_init(ptr @rendezvous, ptr null, i32 <items>)
  br label %group

group:
  %id = load i32, ptr @current
  br label %start

start:
  %started = phi i64 [ 0, %group ], [ %started.next, %start ]
  %handle = getelementptr ptr, ptr @threads, i64 %started
  %number = inttoptr i64 %started to ptr
  call i32 @pthread_create(ptr %handle, ptr null, ptr @work_item, ptr %number)
  %started.next = add i64 %started, 1
  %all.started = icmp eq i64 %started.next, <items>
  br i1 %all.started, label %join, label %start

join:
  %joined = phi i64 [ 0, %start ], [ %joined.next, %join ]
  %place = getelementptr ptr, ptr @threads, i64 %joined
  %thread = load ptr, ptr %place
  call i32 @pthread_join(ptr %thread, ptr null)
  %joined.next = add i64 %joined, 1
  %all.joined = icmp eq i64 %joined.next, <items>
  br i1 %all.joined, label %next, label %join

next:
  %id.next = add i32 %id, 1
  store i32 %id.next, ptr @current
  %done = icmp eq i32 %id.next, <groups>
  br i1 %done, label %print, label %group

print:
  call i64 @write(i32 1, ptr @output, i64 <output bytes>)
  ret i32 0
}

declare i32 @pthread_barrier_init(ptr, ptr, i32)
declare i32 @pthread_barrier_wait(ptr)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(ptr, ptr)
