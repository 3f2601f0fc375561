// In C++23 <filesystem> brings in <format>, which GCC 16 then instantiates for every source file.
// The project formats with fmt, so the copy that the library holds will do, as it does in C++20.
#pragma once

#include <format>

#if __GNUC__ == 16
namespace std::__format {
extern template _Sink_iter<char> __do_vformat_to<char, 1>(_Sink_iter<char>, string_view,
                                                          format_context&);
extern template _Sink_iter<wchar_t> __do_vformat_to<wchar_t, 1>(_Sink_iter<wchar_t>, wstring_view,
                                                                wformat_context&);
}  // namespace std::__format
#endif
